"""The organiser's commands for submissions."""

import shutil
import sys
from typing import Annotated

import typer

from ...core.errors import Mistake
from ..common import HOME, AsJson, Home
from .common import Id, make_output_private, open_database, print_json

app = typer.Typer()

ReopenFinal = Annotated[bool, typer.Option("--reopen-final", help="Do it even though it changes a finished final.")]


@app.command()
def submissions(home: Home = HOME, as_json: AsJson = False) -> None:
    """List all the submissions, and mark those that two entrants have sent."""
    from ...hosting.entrant.progress_text import listing_line
    from ...hosting.organiser.entries import duplicates

    with open_database(home) as database:
        found, groups = database.submissions(), duplicates(database)
    same = {
        each.id: [other.id for other in group if other.entrant != each.entrant] for group in groups for each in group
    }
    if as_json:
        print_json([each.model_dump() | {"same_as": same.get(each.id, [])} for each in found])
        return
    for each in found:
        others = ", ".join(f"#{id}" for id in same.get(each.id, ()))
        print(listing_line(each) + ", pruned" * (each.is_public and not each.kept) + (others and f", same as {others}"))
    if not found:
        print("Nothing has been submitted.")


@app.command()
def duplicates(home: Home = HOME, as_json: AsJson = False) -> None:
    """List the uploads that more than one entrant has sent, byte for byte."""
    from ...hosting.entrant.progress_text import listing_line
    from ...hosting.organiser import entries

    with open_database(home) as database:
        groups = [[each.listing for each in group] for group in entries.duplicates(database)]
    if as_json:
        print_json(groups)
    else:
        print(
            "\n\n".join("\n".join(map(listing_line, each)) for each in groups)
            or "No two entrants sent the same upload."
        )


@app.command()
def log(id: Id, home: Home = HOME, as_json: AsJson = False) -> None:
    """Print a submission's logs. Those of its ranked matches may hold labels, so do not pass them on."""
    from ...hosting.organiser.entries import logs_of

    with open_database(home) as database:
        logs = logs_of(database, id)
    make_output_private()
    if as_json:
        print_json(logs)
    else:
        print("\n".join(f"=== {part}\n{text}" for part, text in logs.items()))


@app.command()
def fetch(id: Id, home: Home = HOME) -> None:
    """Write a submission's upload to standard output: a Python file, or an image as `docker save` writes it."""
    from ...hosting.organiser.entries import upload_of

    with open_database(home) as database:
        path, kind = upload_of(database, id), database.submission(id).kind
    if sys.stdout.isatty():
        raise Mistake(f"send it to a file: scripts/host.sh fetch {id} > {id}.{'py' if kind == 'file' else 'tar'}")
    make_output_private()
    with path.open("rb") as file:
        shutil.copyfileobj(file, sys.stdout.buffer)


@app.command()
def rerun(id: Id, reopen_final: ReopenFinal = False, home: Home = HOME) -> None:
    """Play a submission's failed smoke match, or its forfeited matches, again. It costs its entrant nothing."""
    from ...hosting.organiser import entries

    with open_database(home) as database:
        print(entries.rerun(database, id, reopen_final))


@app.command()
def withdraw(id: Id, reopen_final: ReopenFinal = False, home: Home = HOME) -> None:
    """Take a submission off the queue and the boards for good, and delete its upload."""
    from ...hosting.organiser import entries

    with open_database(home) as database:
        consequences = entries.withdraw(database, id, reopen_final)
    print(f"Withdrew #{id}.", *consequences)
