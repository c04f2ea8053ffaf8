"""A file's rows as they were written, for callers that want names or prompts and not numbers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.errors import Mistake
from .grids import TEXT_SUFFIXES, Grid, fit_to_width, open_delimited
from .records import ARROW_SUFFIXES, JSON_SUFFIXES, read_arrow, read_json
from .sources import Source, blaming, reading
from .spelling import folded
from .workbooks import WORKBOOK_SUFFIXES, read_workbook

GRID_SUFFIXES = (*TEXT_SUFFIXES, *WORKBOOK_SUFFIXES)
CELL_SUFFIXES = (*GRID_SUFFIXES, *JSON_SUFFIXES, *ARROW_SUFFIXES)


@dataclass(frozen=True)
class Cells:
    """Rows of equal length. `header` is None if the file is text or a workbook and no row has a wanted name."""

    header: list[str] | None
    rows: list[list[Any]]

    def column(self, *names: str) -> list[Any] | None:
        """Return the cells under the first of `names` that the header has, in any letter case, or else None."""
        header = [folded(name) for name in self.header or ()]
        place = next((header.index(folded(name)) for name in names if folded(name) in header), None)
        return None if place is None else [row[place] for row in self.rows]


def read_cells(file: str | Path | bytes, wanted: Sequence[str] = (), *, name: str = "") -> Cells:
    """Read a table without interpreting its values. Titles above the header and blank rows are left out.

    `file` is a path, or a file's content with its `name`, whose ending gives the format (by default, CSV). `wanted`
    lists names that the header may have, which is how the header is told from a title and from data. Text without
    such a header has one cell on each line, unless every line splits alike; a .txt file then splits only at tabs.

    Cells of delimited text and workbooks are strings. Those of JSON, Parquet and Arrow are Python objects, with None
    for a gap. A bad file raises `Mistake`.

        read_cells("roster.csv", ["name", "team"]).column("team", "name")
    """
    content = file if isinstance(file, bytes) else Path(file)
    with blaming(name if isinstance(file, bytes) else file):
        source = Source.of(content, name)
        with reading(source.suffix or "text"):
            if source.suffix in JSON_SUFFIXES:
                columns = read_json(source)
                return Cells(list(columns), [list(row) for row in zip(*columns.values(), strict=True)])
            if source.suffix in ARROW_SUFFIXES:
                table = read_arrow(source)
                values = (column.to_pylist() for column in table.columns)
                return Cells(table.column_names, [list(row) for row in zip(*values, strict=True)])
            if source.suffix not in ("", *GRID_SUFFIXES):
                raise Mistake(f"its ending is not one of {', '.join(CELL_SUFFIXES)}")
            with open_grid(source, wanted, may_be_list=True) as grid:
                return _cells(grid)


@contextmanager
def open_grid(
    source: Source, wanted: Sequence[str], sheet: str | None = None, may_be_list: bool = False
) -> Iterator[Grid]:
    """Open a workbook or delimited text."""
    if source.suffix in WORKBOOK_SUFFIXES:
        yield read_workbook(source, wanted, sheet)
    else:
        with open_delimited(source, wanted, may_be_list) as grid:
            yield grid


def _cells(grid: Grid) -> Cells:
    if not grid.named:
        rows = list(grid.rows_from(0))
        width = max(map(len, rows))
        return Cells(None, [fit_to_width(row, width, 0) for row in rows])
    header = grid.head[grid.start]
    body = (row for row in grid.rows_from(grid.start + 1) if row != header)
    return Cells(
        [name.strip() for name in header], [fit_to_width(row, len(header), i + 1) for i, row in enumerate(body)]
    )
