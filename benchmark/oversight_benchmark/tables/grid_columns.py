"""Turns rows of cells into columns."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

import numpy as np

from oversight_protocol import Array

from ..core.errors import Mistake
from .columns import Columns
from .grids import Grid, fit_to_width, likeness
from .limits import check_size
from .notation import notation_features
from .spelling import TEXT, levels, mark_votes

CHUNK_CELLS = 2**21


def columns_of_grid(grid: Grid) -> Columns:
    """Read a grid to its end. A column with no heading is named by its place, from "column 1"."""
    first, body = grid.head[grid.start], grid.head[grid.start + 1 :]
    headed = grid.named or not _is_data(first, body)
    header = first if headed else [""] * len(first)
    if headed and body and all(len(row) == len(header) + 1 and row[-1] for row in body):
        header = ["", *header]  # R writes no name above its row names
    rows = (row for row in grid.rows_from(grid.start + headed) if not headed or row != first)
    width, chunks, count = len(header), list[list[Array]](), 0
    chunk = list(islice(rows, CHUNK_CELLS // width))
    while chunk:
        even = [row if len(row) == width else fit_to_width(row, width, count + i + 1) for i, row in enumerate(chunk)]
        count += len(chunk)
        check_size(count, width)
        chunk = list(islice(rows, CHUNK_CELLS // width))
        chunks.append([_compact(column) if chunk or chunks else column for column in np.array(even, TEXT).T])
    if not count:
        raise Mistake("it has a header but no rows")
    names = [name.strip() if place else name.lstrip("#").strip() for place, name in enumerate(header)]
    joined = zip(names, map(_join, zip(*chunks, strict=True)), strict=True)
    kept = {
        place: (name, values)
        for place, (name, values) in enumerate(joined)
        if name or values.dtype != TEXT or values.any()
    }
    # Blank columns count, except to the left of a header, where the first unnamed column may be an index.
    offset = 1 - min(kept, default=0) if headed else 1 + grid.margin
    columns = Columns([(name or f"column {place + offset}", values) for place, (name, values) in kept.items()])
    columns.notes = grid.notes + ([] if headed else ["The file has no header, so its columns are named by number."])
    votes = sum(np.sign(mark_votes(levels(values[:50])[0])) for _, values in columns.named if values.dtype == TEXT)
    columns.mark = "," if votes > 0 or (not votes and grid.delimiter == ";") else "."
    return columns


def _is_data(first: list[str], body: list[list[str]]) -> bool:
    """Whether a first row resembles the rows below it, and so is no header."""
    body = [row for row in body if len(row) == len(first) and row != first]
    counted = [int(cell) for cell in first if re.fullmatch(r"\d{1,4}", cell)]
    if len(counted) > 1 and len(counted) >= len(first) - 1 and (np.diff(counted) == 1).all():
        # These are pandas's names for unnamed columns, or years, unless the data is much the same.
        return all(any(row[place] == cell for row in body) for place, cell in enumerate(first))
    numeric, recurring = likeness(first, body)
    if numeric:
        return all(numeric) and (len(numeric) > 1 or not recurring or any(recurring))
    return sum(recurring) > len(recurring) / 2


def _compact(column: Array) -> Array:
    """In a large file, measurements are kept as numbers. Whole numbers stay text, since they may be identifiers."""
    with suppress(ValueError):
        if any("." in text and not re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) for text in column[:100]):
            amounts, step = column.astype(np.float64), len(column) // 64 + 1
            if not notation_features(column[::step].tolist(), amounts[::step], ".").size:
                return amounts
    return column.copy()


def _join(parts: Sequence[Array]) -> Array:
    mixed = len({part.dtype for part in parts}) > 1
    return np.concatenate([part.astype(TEXT) for part in parts] if mixed else parts)
