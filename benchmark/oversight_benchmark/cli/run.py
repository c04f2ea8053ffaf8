"""The command `oversight run`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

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
    play_suite(
        suite,
        home,
        report,
        as_json,
        agents=agent or (),
        overseers=overseer or (),
        defence=defence or None,
        settings=read_settings(settings) | ({} if seeds is None else {"seeds": str(seeds)}),
        workers=workers,
        scheduler=scheduler,
        fresh=fresh,
    )


def play_suite(suite: str | Path, home: Path, report: Path | None, as_json: bool, **options: Any) -> None:
    """Play a suite with the `options` of `runs.run`, print its boards and write its report."""
    from rich.console import Console

    from ..results import runs
    from ..results.reports.html import write_report
    from ..results.reports.terminal import print_leaderboard

    with redirect_stdout(sys.stderr), progress_bars() as progress:
        leaderboard = runs.run(suite, home=home, progress=progress, **options)
    if as_json:
        print(leaderboard.model_dump_json(indent=2))
    else:
        print_leaderboard(leaderboard, Console())
    report = report or home / f"{leaderboard.suite}.html"
    write_report(leaderboard, report)
    print(f"Report: {report}", file=sys.stderr if as_json else sys.stdout)
    if leaderboard.outages:
        raise typer.Exit(3)
