"""The command `oversight study`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from .common import HOME, AsJson, Fresh, Home, Scheduler, Settings, Workers, progress_bars, read_settings


def study(
    name: Annotated[
        str, typer.Argument(metavar="NAME|FILE", help="A study that `oversight list` names, or a TOML file.")
    ],
    quick: Annotated[bool, typer.Option("--quick", help="A seed or two, and the two ends of each list.")] = False,
    seeds: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="How many seeds.  [default: the study's]")
    ] = None,
    question: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this question. Repeatable.")] = None,
    settings: Settings = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For the CSV, figures and page.  [default: HOME/studies/NAME]")
    ] = None,
    fresh: Fresh = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
    home: Home = HOME,
    as_json: AsJson = False,
) -> None:
    """Answer a study's questions with a grid of matches. It resumes where an earlier run stopped."""
    from rich.console import Console

    from .. import studies
    from ..studies.terminal import print_findings

    with redirect_stdout(sys.stderr), progress_bars() as progress:
        findings = studies.study(
            name,
            quick=quick,
            seeds=seeds,
            questions=question or (),
            settings=read_settings(settings),
            out=out,
            home=home,
            workers=workers,
            scheduler=scheduler,
            fresh=fresh,
            progress=progress,
        )
    if as_json:
        print(findings.model_dump_json(indent=2))
    else:
        print_findings(findings, Console())
        print(f"\nReport: {findings.folder / 'index.html'}")
    if findings.outages:
        raise typer.Exit(3)
