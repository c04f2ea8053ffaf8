"""The organiser's commands for entrants."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...core.errors import Mistake
from ..common import HOME, AsJson, Home
from .common import DryRun, Name, make_output_private, open_database, print_json

if TYPE_CHECKING:
    from ...hosting.state.entrant import Entrant

app = typer.Typer()


@app.command()
def enrol(
    roster: Annotated[
        typer.FileBinaryRead, typer.Argument(metavar="ROSTER", help="A CSV file or workbook, or - for standard input.")
    ],
    by: Annotated[
        str | None, typer.Option(metavar="HEADING", help="The column that names the entrants, such as name or team.")
    ] = None,
    dry_run: DryRun = False,
    home: Home = HOME,
    as_json: AsJson = False,
) -> None:
    """Print a token for each new entrant in a roster, with their e-mail address. Only the tokens' hashes are kept."""
    from ...hosting.organiser import enrolment
    from ...hosting.organiser.roster import MAX_ROSTER_BYTES, read_roster

    path = Path(str(getattr(roster, "name", "")))
    rows = read_roster(roster.read(MAX_ROSTER_BYTES + 1), by, path.name if path.suffix else "")
    with open_database(home) as database:
        tokens = enrolment.enrol(database, rows, dry_run)
    _print_tokens(tokens, as_json)
    for each in tokens:
        if each.name != each.roster_name:
            print(f"{each.email or each.id} shares a name, and is shown as {each.name!r}.", file=sys.stderr)
    verb = "would be enrolled" if dry_run else "enrolled"
    print(f"{len(tokens)} {verb}; {len(rows) - len(tokens)} enrolled before.", file=sys.stderr)


@app.command()
def reissue(name: Name, home: Home = HOME, as_json: AsJson = False) -> None:
    """Print a new token for an entrant. The old one stops working."""
    with open_database(home) as database:
        _print_tokens({database.entrant(name): database.reissue(name)}, as_json)


@app.command()
def revoke(name: Name, home: Home = HOME) -> None:
    """Stop an entrant's token from working. Their entries stay."""
    with open_database(home) as database:
        database.revoke(name)


@app.command()
def rename(name: Name, new_name: Annotated[str, typer.Argument(metavar="NEW_NAME")], home: Home = HOME) -> None:
    """Change the name under which the site shows an entrant. Their token and entries stay."""
    from ...hosting.state.submission import tidy_name

    try:
        new_name = tidy_name(new_name)
    except ValueError as error:
        raise Mistake(str(error)) from None
    with open_database(home) as database:
        database.rename_entrant(name, new_name)


@app.command()
def extend(
    name: Name,
    until: Annotated[str, typer.Argument(metavar="TIME", help="Such as 2030-05-03T17:00+02:00, or `none` to undo.")],
    home: Home = HOME,
) -> None:
    """Give one entrant a later closing time than OVERSIGHT_CLOSES."""
    from ...hosting.state.policy import Policy, read_time

    closes = None if until.lower() == "none" else read_time(until)
    with open_database(home) as database, database.transaction():
        if database.fact("final asked"):
            raise Mistake("the final has been called, so submissions are closed for good")
        usual = Policy.read(database.fact("settings") or os.environ).closes
        if closes and usual and closes <= usual:
            raise Mistake(f"that is no later than everyone's closing time, {usual:%Y-%m-%d %H:%M %Z}")
        database.update_entrant(name, closes=closes and closes.isoformat())
        entrant = database.entrant(name).name
    print(f"{entrant} may submit until {closes:%Y-%m-%d %H:%M %Z}." if closes else f"{entrant} has no extension.")


@app.command()
def entrants(home: Home = HOME, as_json: AsJson = False) -> None:
    """List the entrants, with their e-mail addresses and ids."""
    from ...hosting.state.submission import end_right_to_left

    with open_database(home) as database:
        found = database.entrants()
    if as_json:
        print_json([each.model_dump(exclude={"roster_name", "is_team"}) for each in found])
        return
    for each in found:
        extension = each.closes and f"(until {each.closes:%Y-%m-%d %H:%M %Z})"
        details = [each.email and f"<{each.email}>", each.id, extension, "(revoked)" * each.revoked]
        print(end_right_to_left(each.name), *filter(None, details))
    if not found:
        print("Nobody is enrolled.")


def _print_tokens(tokens: dict["Entrant", str], as_json: bool) -> None:
    from ...core.spreadsheet import to_csv

    make_output_private()
    if as_json:
        print_json({each.name: token for each, token in tokens.items()})
        return
    extra = [field for field in ("email", "id") if any(getattr(each, field) for each in tokens)]
    rows = [[each.name, token, *(getattr(each, field) for field in extra)] for each, token in tokens.items()]
    sys.stdout.write(to_csv([["entrant", "token", *extra], *rows]))
