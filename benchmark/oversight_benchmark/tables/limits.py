"""Limits on the size of users' data, set above what a laptop can audit."""

from ..core.errors import Mistake

MAX_COLUMNS = 16_384
MAX_VALUES = 2**31
MAX_SHEET_CELLS = 50_000_000
MAX_UNPACKED_BYTES = 2**31
MAX_CELL_CHARACTERS = 2**24
MAX_NESTING = 16
MAX_MAGNITUDE = 1e30


def check_size(rows: int, columns: int) -> None:
    """Raise `Mistake` if a table of this shape is over a limit."""
    if columns > MAX_COLUMNS:
        raise Mistake(f"{columns:,} columns are over the limit of {MAX_COLUMNS:,}")
    check_values(rows, columns)


def check_values(rows: int, columns: int) -> None:
    """Raise `Mistake` if there are too many values in all."""
    if rows * columns > MAX_VALUES:
        raise Mistake(f"{rows:,} rows of {columns:,} columns are over the limit of {MAX_VALUES:,} values; use a sample")
