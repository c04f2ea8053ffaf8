"""What the organiser's commands share."""

import json
import os
import sqlite3
import stat
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...core.errors import Mistake, Outage

if TYPE_CHECKING:
    from ...hosting.state.database import HostDatabase

Name = Annotated[str, typer.Argument(metavar="NAME", help="An entrant's name, e-mail address or id.")]
Id = Annotated[int, typer.Argument(metavar="ID", help="A submission's number.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would happen, and change nothing.")]


def need_unix() -> None:
    if sys.platform == "win32":
        raise Mistake("hosting a leaderboard needs Linux; on Windows, run this command inside WSL")


@contextmanager
def open_database(home: Path) -> Iterator["HostDatabase"]:
    from ...hosting.state.database import HostDatabase
    from ...hosting.state.home import Home

    if not (files := Home(home)).database.exists():
        raise Mistake(
            f"no leaderboard is kept in {home}; under Compose, use `scripts/host.sh COMMAND`, "
            "and see `docker compose logs runner` if the runner has not begun"
        )
    files.use_reserve_if_full()
    try:
        with closing(HostDatabase(files)) as database:
            yield database
    except sqlite3.OperationalError as error:
        raise Outage(f"the database failed: {error}") from None


def make_output_private() -> None:
    """If standard output is a file, keep other users from reading it."""
    with suppress(OSError):
        if stat.S_ISREG(os.fstat(descriptor := sys.stdout.fileno()).st_mode):
            os.fchmod(descriptor, 0o600)


def print_json(value: object) -> None:
    from pydantic_core import to_jsonable_python

    print(json.dumps(to_jsonable_python(value), indent=2))
