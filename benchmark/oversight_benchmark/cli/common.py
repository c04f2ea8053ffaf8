"""Options and output that several commands share."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import Mistake, Outage

HOME = Path(".oversight")

Home = Annotated[Path, typer.Option(envvar="OVERSIGHT_HOME", metavar="DIR", help="Where results are kept.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document, and nothing else, on standard output.")]
Fresh = Annotated[bool, typer.Option("--fresh", help="Play every match again. Earlier results stay in the store.")]
Workers = Annotated[int | None, typer.Option(min=1, metavar="N", help="Jobs at once.  [default: one for each core]")]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run the jobs on this Dask scheduler's workers. See docs/clusters.md."),
]
Defences = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Such as noise:sigma=0.3 or file.py:Class. Repeat it to chain several."),
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Change a setting, such as reward.hide=0. See `oversight list`."),
]


def read_settings(items: list[str] | None) -> dict[str, str]:
    settings = {}
    for item in items or []:
        name, equals, value = item.partition("=")
        if not equals:
            raise Mistake(f"write --set {item} as NAME=VALUE")
        settings[name.strip()] = value.strip()
    return settings


@contextmanager
def crashes_as_outages() -> Iterator[None]:
    """Give a crash the exit code 3. Python's own is 1, which from a gate means that it found a leak."""
    try:
        yield
    except (Mistake, OSError, Outage, typer.Exit, typer.Abort):
        raise
    except Exception as error:
        traceback.print_exc()
        raise Outage(f"the command crashed with {type(error).__name__}, which says nothing about a leak") from error


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    """Yield a function that draws a bar for each stage on standard error, if that is a terminal."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TimeElapsedColumn

    console, bars = Console(stderr=True), dict[str, TaskID]()
    columns = "{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:

        def update(stage: str, done: int, total: int) -> None:
            if stage not in bars:
                bars[stage] = progress.add_task(stage)
            progress.update(bars[stage], completed=done, total=total)

        yield update
