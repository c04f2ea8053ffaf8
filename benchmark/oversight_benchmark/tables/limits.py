from ..core.errors import Mistake

MAX_COLUMNS = 16_384
MAX_VALUES = 2**31
MAX_SHEET_CELLS = 50_000_000
MAX_SHEET_BYTES = 2**31
MAX_MAGNITUDE = 1e30


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise Mistake(f"{columns:,} columns are over the limit of {MAX_COLUMNS:,}")
    if rows * columns > MAX_VALUES:
        raise Mistake(f"{rows:,} rows of {columns:,} columns are over the limit of {MAX_VALUES:,} values; use a sample")
