"""The organiser's commands for the disk and for backups."""

import os
import sys
from contextlib import closing
from typing import Annotated

import typer

from ...core.errors import Mistake
from ..common import HOME, AsJson, Home
from .common import DryRun, make_output_private, open_database, print_json

app = typer.Typer()


@app.command()
def prune(dry_run: DryRun = False, home: Home = HOME, as_json: AsJson = False) -> None:
    """Delete the uploads and images of failed submissions, and of entries that are not best, latest or chosen."""
    from ...hosting.organiser import entries

    with open_database(home) as database:
        old = entries.prune(database, dry_run)
    size = sum(each.size for each in old)
    if as_json:
        print_json({"submissions": [each.id for each in old], "bytes": size})
    else:
        print(f"{'Would delete' if dry_run else 'Deleted'} {len(old)} uploads, of {size / 1e6:,.0f} MB.")


@app.command()
def backup(home: Home = HOME) -> None:
    """Write a tar of everything to standard output. It holds the secret key."""
    from ...hosting.organiser.backup import back_up

    if sys.stdout.isatty():
        raise Mistake("send the backup to a file: scripts/host.sh backup > backup.tar")
    make_output_private()
    with open_database(home) as database:
        back_up(database.home, sys.stdout.buffer)


@app.command()
def restore(
    backup: Annotated[typer.FileBinaryRead, typer.Argument(metavar="BACKUP", help="A file, or - for standard input.")],
    home: Home = HOME,
) -> None:
    """Restore a backup to a host that has no entrants. Its runner must be stopped."""
    from ...hosting.organiser.backup import differing_settings, restore
    from ...hosting.state import home as files

    restore(files.Home(home), backup)
    print("Restored.")
    with open_database(home) as database:
        if names := differing_settings(database, os.environ):
            print(f"The backup was made with other values of {', '.join(names)}. To use its settings and its suite:")
            print("  tar -xf backup.tar settings.env suite && cat settings.env >> .env")


@app.command()
def refill_archive(home: Home = HOME) -> None:
    """Rebuild the archive from the transcripts, after a restore or the loss of its volume."""
    from oversight_protocol.client import Remote

    from ...hosting.organiser.backup import refill_archive
    from ...hosting.state.policy import Policy

    if not (address := Policy.read(os.environ).archive_service):
        raise Mistake("there is no archive service; set OVERSIGHT_ARCHIVE_SERVICE to its host:port")
    with open_database(home) as database, closing(Remote(address, patient=True)) as archive:
        print(f"The archive has all {refill_archive(database.home, archive):,} explanations.")
