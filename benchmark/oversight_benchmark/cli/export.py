"""The command `oversight export`."""

from pathlib import Path
from typing import Annotated

import typer

from .common import HOME, Home


def export(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A .csv or .parquet file to write.")], home: Home = HOME
) -> None:
    """Write every stored match of a home to a table, one row each."""
    from ..results import export

    print(f"Wrote {export.export(home, file):,} matches to {file}")
