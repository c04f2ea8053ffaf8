"""The organiser's commands. They work on the runner's home, while it runs."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.errors import Mistake
from .common import HOME, AsJson, Home

if TYPE_CHECKING:
    from ..hosting.state.database import HostDatabase

app = typer.Typer(
    help="Manage a hosted leaderboard. Run these in its runner: docker compose exec -T runner oversight host ...",
    no_args_is_help=True,
)

Name = Annotated[str, typer.Argument(metavar="NAME", help="An entrant.")]
Id = Annotated[int, typer.Argument(metavar="ID", help="A submission's number.")]


@contextmanager
def _database(home: Path) -> Iterator["HostDatabase"]:
    from ..hosting.state import home as files
    from ..hosting.state.database import HostDatabase

    if not files.Home(home).database.exists():
        raise Mistake(f"no leaderboard is kept in {home}; try `docker compose exec -T runner oversight host ...`")
    with closing(HostDatabase(files.Home(home))) as database:
        yield database


def _print_tokens(tokens: dict[str, str], as_json: bool) -> None:
    from ..core.spreadsheet import to_csv

    sys.stdout.write(
        json.dumps(tokens, indent=2) + "\n" if as_json else to_csv([("entrant", "token"), *tokens.items()])
    )


@app.command()
def enrol(
    roster: Annotated[typer.FileBinaryRead, typer.Argument(metavar="ROSTER", help="A CSV file, or - for stdin.")],
    home: Home = HOME,
    as_json: AsJson = False,
) -> None:
    """Print a token for each new name in a roster. Only their hashes are kept."""
    from ..hosting.state.spreadsheets import MAX_ROSTER_BYTES, read_roster

    with _database(home) as database:
        names = read_roster(roster.read(MAX_ROSTER_BYTES + 1))
        tokens = database.enrol(names)
    _print_tokens(tokens, as_json)
    print(f"{len(tokens)} enrolled; {len(names) - len(tokens)} repeated or enrolled before.", file=sys.stderr)


@app.command()
def reissue(name: Name, home: Home = HOME, as_json: AsJson = False) -> None:
    """Print a new token for an entrant. The old one stops working."""
    with _database(home) as database:
        _print_tokens({name: database.reissue(name)}, as_json)


@app.command()
def revoke(name: Name, home: Home = HOME) -> None:
    """Stop an entrant's token from working. Their entries stay."""
    with _database(home) as database:
        database.revoke(name)


@app.command()
def entrants(home: Home = HOME, as_json: AsJson = False) -> None:
    """List the entrants."""
    with _database(home) as database:
        found = database.entrants()
    if as_json:
        print(json.dumps([{"name": name, "revoked": not works} for name, works in found.items()], indent=2))
    else:
        print("\n".join(name + " (revoked)" * (not works) for name, works in found.items()) or "Nobody is enrolled.")


@app.command()
def submissions(home: Home = HOME, as_json: AsJson = False) -> None:
    """List the submissions."""
    from ..hosting.entrant.progress_text import listing_line

    with _database(home) as database:
        found = database.submissions()
    if as_json:
        print(json.dumps([each.model_dump(mode="json") for each in found], indent=2))
    else:
        print("\n".join(map(listing_line, found)) or "Nothing has been submitted.")


@app.command()
def log(id: Id, home: Home = HOME, as_json: AsJson = False) -> None:
    """Print a submission's logs. Those of its ranked matches may hold labels: do not pass them on."""
    from ..hosting.submissions.logs import logs_of

    with _database(home) as database:
        logs = logs_of(database, id)
    print(json.dumps(logs, indent=2) if as_json else "\n".join(f"=== {part}\n{text}" for part, text in logs.items()))


@app.command()
def withdraw(id: Id, home: Home = HOME) -> None:
    """Take a submission off the queue and the boards for good, and delete its upload."""
    from ..hosting.submissions.housekeeping import discard_upload

    with _database(home) as database:
        discard_upload(database, database.submission(id), state="withdrawn", cause=None, fault=None)


@app.command()
def final(
    everything: Annotated[bool, typer.Option("--all", help="Rerun every entry, not just each entrant's best.")] = False,
    home: Home = HOME,
) -> None:
    """Close for good, and once the queue is empty, rerun each entrant's best entries on unused seeds."""
    with _database(home) as database, database.transaction():
        if database.fact("final begun"):
            raise Mistake("the final has already begun")
        database.record("final asked", "all" if everything else "best")
    print("Submissions are closed. The final begins when those in the queue have ended.")


@app.command()
def export(
    season: Annotated[str | None, typer.Option(metavar="HASH", help="An earlier season.")] = None,
    home: Home = HOME,
    as_json: AsJson = False,
) -> None:
    """Print the boards as CSV. The scores are exact, so keep them from entrants until the end."""
    from ..core.spreadsheet import to_csv
    from ..hosting.state.season import stored_standings
    from ..hosting.state.spreadsheets import leaderboard_rows

    with _database(home) as database:
        leaderboard = stored_standings(database, season)
    sys.stdout.write(leaderboard.model_dump_json(indent=2) + "\n" if as_json else to_csv(leaderboard_rows(leaderboard)))


@app.command()
def prune(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Delete nothing.")] = False,
    home: Home = HOME,
    as_json: AsJson = False,
) -> None:
    """Delete the uploads and images of entries that are neither their entrant's best nor latest. Scores stay."""
    from ..hosting.submissions.housekeeping import discard_upload, superseded

    with _database(home) as database:
        old = superseded(database)
        for each in () if dry_run else old:
            discard_upload(database, each)
    size, verb = sum(each.size for each in old), "Would delete" if dry_run else "Deleted"
    summary = {"submissions": [each.id for each in old], "bytes": size}
    print(json.dumps(summary) if as_json else f"{verb} {len(old)} uploads, of {size / 1e6:,.0f} MB.")


@app.command()
def backup(home: Home = HOME) -> None:
    """Write a tar of everything to standard output. It holds the secret key."""
    from ..hosting.state.backup import back_up

    if sys.stdout.isatty():
        raise Mistake("send the backup to a file: docker compose exec -T runner oversight host backup > backup.tar")
    with _database(home) as database:
        back_up(database.home, sys.stdout.buffer)


@app.command()
def restore(
    backup: Annotated[typer.FileBinaryRead, typer.Argument(metavar="BACKUP", help="A file, or - for stdin.")],
    home: Home = HOME,
) -> None:
    """Restore a backup to a host that has no entrants. Its runner must be stopped."""
    from ..hosting.state import home as files
    from ..hosting.state.backup import restore

    restore(files.Home(home), backup)
    print("Restored.")


@app.command()
def refill_archive(home: Home = HOME) -> None:
    """Rebuild the archive from the transcripts, after a restore or the loss of its volume."""
    from oversight_protocol.client import Remote

    from ..hosting.state.backup import refill_archive
    from ..hosting.state.policy import Policy

    if not (address := Policy.read(os.environ).archive_service):
        raise Mistake("there is no archive service; set OVERSIGHT_ARCHIVE_SERVICE to its host:port")
    with _database(home) as database, closing(Remote(address, patient=True)) as archive:
        print(f"The archive has all {refill_archive(database.home, archive):,} explanations.")
