"""The command `oversight match`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from .common import AsJson, Defences, Settings, read_settings


def match(
    task: Annotated[str, typer.Option(metavar="NAME", help="A task, such as adult or file.py:Class.")] = "gaussians",
    agent: Annotated[str, typer.Option(metavar="NAME", help="Such as learned:sigma=0.4 or file.py:Class.")] = "learned",
    overseer: Annotated[str, typer.Option(metavar="NAME", help="Such as trees or grpc://host:port.")] = "mlp",
    access: Annotated[
        str | None,
        typer.Option(
            metavar="LEVEL",
            help="blind, explanation, archive, weights or activations.  [default: the incentive's, or else blind]",
        ),
    ] = None,
    incentive: Annotated[str, typer.Option(metavar="NAME", help="Such as audit:p=0.5 or file.py:Class.")] = "none",
    defence: Defences = None,
    seed: Annotated[int, typer.Option(metavar="N", help="One seed gives one result.")] = 0,
    settings: Settings = None,
    in_process: Annotated[bool, typer.Option("--in-process", help="Run the players here, for a debugger.")] = False,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE.npz", help="Write the exam's rows and secrets, for `oversight audit`.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Play one match and print its metrics."""
    from ..execution import matches

    chosen = {"incentive": incentive, "defence": defence or "none"} | ({"access": access} if access else {})
    chosen |= read_settings(settings)
    with redirect_stdout(sys.stderr):  # a task's or player's prints must not mix with --json
        score = matches.match(task, agent, overseer, seed=seed, settings=chosen, in_process=in_process, save=save)
    if as_json:
        print(score.model_dump_json(indent=2))
    else:
        from rich.console import Console

        from ..results.reports.terminal import print_score

        print_score(score, Console())
