"""Turns rows of cells into columns."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from oversight_protocol import Array

from ..core.errors import Mistake
from .cells import open_grid, read_cells
from .grids import Grid, fit_to_width
from .limits import check_size
from .sources import Source
from .spelling import TEXT, levels, mark_votes
from .table import Columns

CHUNK_CELLS = 2**21


def read_grid(path: Path, wanted: str | None) -> Columns:
    with open_grid(Source.of(path), [wanted] if wanted else []) as grid:
        columns = _gather(grid)
    votes = sum(np.sign(mark_votes(levels(values[:50])[0])) for _, values in columns.named if values.dtype == TEXT)
    columns.mark = "," if votes > 0 or (not votes and grid.delimiter == ";") else "."
    return columns


def read_lines(path: Path) -> Array:
    return np.array([",".join(row).strip() for row in read_cells(path).rows], TEXT)


def _gather(grid: Grid) -> Columns:
    head, rows, index = grid.head, grid.rest, grid.start
    header, chunks, count = head[index], list[list[Array]](), 0
    check_size(0, len(header))
    chunk = head[index + 1 :] + list(islice(rows, CHUNK_CELLS // len(header)))
    if chunk and all(len(row) == len(header) + 1 and row[-1] for row in chunk):
        header = ["", *header]  # R writes no name above its row names
    while chunk:
        cells = _rectangle([row for row in chunk if row != header], len(header), count)
        count += len(cells)
        check_size(count, len(header))
        chunk = list(islice(rows, CHUNK_CELLS // len(header)))
        chunks.append([_compact(column) if chunk or chunks else column for column in cells.T])
    if not count:
        raise Mistake("it has a header but no rows")
    names = [name.strip() if position else name.lstrip("#").strip() for position, name in enumerate(header)]
    joined = map(_join, zip(*chunks, strict=True))
    named = [
        (name, values)
        for name, values in zip(names, joined, strict=True)
        if name or values.dtype != TEXT or values.any()
    ]
    return Columns([(name or f"column {position + 1}", values) for position, (name, values) in enumerate(named)])


def _rectangle(rows: list[list[str]], width: int, before: int) -> Array:
    for index, row in enumerate(rows):
        if len(row) != width:
            rows[index] = fit_to_width(row, width, before + index + 1)
    return np.array(rows, TEXT).reshape(len(rows), width)


def _compact(column: Array) -> Array:
    """In a large file, measurements are kept as numbers. Whole numbers stay text, since they may be long names."""
    with suppress(ValueError):
        if any("." in text and not re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) for text in column[:100]):
            return column.astype(np.float64)
    return column.copy()


def _join(parts: Sequence[Array]) -> Array:
    mixed = len({part.dtype for part in parts}) > 1
    return np.concatenate([part.astype(TEXT) for part in parts] if mixed else parts)
