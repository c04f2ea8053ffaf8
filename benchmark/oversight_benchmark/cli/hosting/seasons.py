"""The organiser's commands for the competition as a whole."""

import os
import sys
from typing import Annotated

import typer

from ..common import HOME, AsJson, Home
from .common import DryRun, make_output_private, open_database, print_json

app = typer.Typer()

Without = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Go on although this entrant is left out. Repeatable.")
]


@app.command()
def status(home: Home = HOME, as_json: AsJson = False) -> None:
    """Say how the host is doing, and what it needs from you. Exits with 1 if it needs something."""
    from ...hosting.organiser.status import problems, summary

    with open_database(home) as database:
        facts, found = summary(database), problems(database, os.environ)
    if as_json:
        print_json(facts | {"problems": found})
    else:
        print(*(f"{name + ':':13}{value}" for name, value in facts.items()), *found, sep="\n")
    raise typer.Exit(bool(found))


@app.command()
def new_season(without: Without = None, dry_run: DryRun = False, home: Home = HOME, as_json: AsJson = False) -> None:
    """Consent to a new season after a change of suite or build. Every entry is then played again."""
    from ...hosting.organiser.seasons import accept_season, season_change

    with open_database(home) as database:
        change = season_change(database)
        print(change.model_dump_json(indent=2) if as_json else "\n".join(change.lines()), flush=True)
        if not dry_run:
            accept_season(database, change, without or ())
            print("The new season begins in a moment.", file=sys.stderr if as_json else sys.stdout)


@app.command()
def final(
    everything: Annotated[bool, typer.Option("--all", help="Rerun every entry, not just each entrant's best.")] = False,
    without: Without = None,
    dry_run: DryRun = False,
    home: Home = HOME,
    as_json: AsJson = False,
) -> None:
    """Show who plays the final with what, close submissions for good, and rerun those entries on unused seeds."""
    from ...hosting.organiser.seasons import ask_for_final, extended_entrants, final_lineup, lineup_lines

    with open_database(home) as database:
        lineup, extended = final_lineup(database, everything), extended_entrants(database)
        if as_json:
            print_json(lineup.model_dump() | {"cut_short": [each.name for each in extended]})
        else:
            print(*lineup_lines(lineup, extended), sep="\n", flush=True)
        if not dry_run:
            ask_for_final(database, everything, without or ())
            closed = "Submissions are closed. The final begins when those in the queue have ended."
            print(closed, file=sys.stderr if as_json else sys.stdout)


@app.command()
def export(
    season: Annotated[str | None, typer.Option(metavar="HASH", help="An earlier season.")] = None,
    home: Home = HOME,
    as_json: AsJson = False,
) -> None:
    """Print the boards as CSV. The scores are exact, so keep them from entrants until the end."""
    from ...core.spreadsheet import to_csv
    from ...hosting.state.spreadsheets import leaderboard_rows
    from ...hosting.state.standings import stored_standings

    with open_database(home) as database:
        leaderboard = stored_standings(database, season)
    make_output_private()
    sys.stdout.write(leaderboard.model_dump_json(indent=2) + "\n" if as_json else to_csv(leaderboard_rows(leaderboard)))
