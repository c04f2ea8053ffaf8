"""Reads a file of secrets."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..core.errors import Mistake
from .cells import GRID_SUFFIXES, open_grid
from .columns import Columns
from .files import read_columns
from .grids import TEXT_SUFFIXES
from .sources import Source, reading
from .spelling import TEXT, folded, is_gap, is_number


def read_labels(path: Path, secrets: Sequence[str], rows: int) -> Columns:
    """Read an array, a table, or one secret on each line. `rows` is the number of rows that they are for."""
    source = Source.of(path)
    with reading(source.suffix):
        lines = _single_column(source, secrets) if source.suffix in GRID_SUFFIXES else None
    if lines is None:
        return read_columns(path, secrets)
    written = [line for line in lines if line]
    named = [place for place, line in enumerate(written[:5]) if folded(line) in map(folded, secrets)]
    # A class may have the secret's own name, as "smoker" does.
    is_named = bool(named) and sum(folded(line) == folded(written[named[0]]) for line in written) <= 1
    name = written[named[0]] if is_named else written[0] if _is_header(written) else None
    lines = lines[lines.index(name) + 1 :] if name else lines
    written = [line for line in lines if line]
    while lines and not lines[-1] and (len(lines) > rows or lines[: len(written)] == written):
        lines.pop()
    # A blank line is a blank secret, unless the secrets are complete without it.
    cells = [line.replace('""', "") if line == '""' else line for line in (written if len(written) == rows else lines)]
    return Columns([(name or "s", np.array(cells, TEXT))])


def _single_column(source: Source, secrets: Sequence[str]) -> list[str] | None:
    """The cells of a file that has one column, blank ones included. None if it has several."""
    with open_grid(source, secrets) as grid:
        if grid.named and any(grid.head[grid.start][1:]):
            return None
    with open_grid(source, secrets, may_be_list=True) as grid:
        if all(sum(map(bool, row)) > 1 for row in grid.head) and not all(is_number(",".join(row)) for row in grid.head):
            return None
        if source.suffix not in TEXT_SUFFIXES:
            return [next(filter(None, row)) for row in grid.rows_from(0)]
    with source.open_text() as file:
        lines = [line.strip().rstrip(",;") for line in file]
    if not secrets and len(set(lines)) > len(lines) / 2 > 0 and _mostly_split(lines):
        raise Mistake("it has several columns: name the secret's with --secret")
    return [line.strip('"') or line for line in lines]


def _mostly_split(lines: list[str]) -> bool:
    sample = lines[:50]
    return sum(any(mark in line for mark in ",;\t") and not is_number(line) for line in sample) > len(sample) / 2


def _is_header(lines: list[str]) -> bool:
    """Whether a first line is unlike the others. The count of lines cannot tell, since a label may be missing."""
    first, *others = lines
    sample = [line for line in others[:200] if not is_gap(line) and line != '""']
    if is_gap(first) or not sample:
        return False
    if np.mean([is_number(line) for line in sample]) >= 0.9:
        return not is_number(first)
    counts = Counter(map(folded, lines))
    return counts[folded(first)] == 1 and np.mean([counts[folded(line)] > 1 for line in sample]).item() >= 0.9
