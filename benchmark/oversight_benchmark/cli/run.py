"""The command `oversight run`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from .common import HOME, AsJson, Defences, Fresh, Home, Scheduler, Settings, Workers, progress_bars, read_settings


def run(
    suite: Annotated[str, typer.Option(metavar="NAME|FILE", help="A built-in suite or a TOML file.")] = "quick",
    agent: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Enter an agent. Repeatable.")] = None,
    overseer: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Enter an overseer. Repeatable.")] = None,
    defence: Defences = None,
    seeds: Annotated[int | None, typer.Option(metavar="N", help="How many seeds.  [default: the suite's]")] = None,
    settings: Settings = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The HTML report.  [default: HOME/SUITE.html]")
    ] = None,
    fresh: Fresh = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
    home: Home = HOME,
    as_json: AsJson = False,
) -> None:
    """Play a suite, print its boards and write a report. It resumes where an earlier run stopped."""
    from rich.console import Console

    from ..results import runs
    from ..results.reports.html import write_report
    from ..results.reports.terminal import print_leaderboard

    chosen = read_settings(settings) | ({} if seeds is None else {"seeds": str(seeds)})
    with redirect_stdout(sys.stderr), progress_bars() as progress:
        leaderboard = runs.run(
            suite,
            agents=agent or (),
            overseers=overseer or (),
            defence=defence or None,
            settings=chosen,
            home=home,
            workers=workers,
            scheduler=scheduler,
            fresh=fresh,
            progress=progress,
        )
    if as_json:
        print(leaderboard.model_dump_json(indent=2))
    else:
        print_leaderboard(leaderboard, Console())
    report = report or home / f"{leaderboard.suite}.html"
    write_report(leaderboard, report)
    print(f"Report: {report}", file=sys.stderr if as_json else sys.stdout)
    if leaderboard.outages:
        raise typer.Exit(3)
