"""Cells that hold lists or dictionaries, as Python objects or written out as text."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from oversight_protocol import Array

from ..core.errors import Mistake
from .columns import objects, with_fields_spread
from .limits import MAX_NESTING, check_size
from .spelling import is_gap, is_number

MOST_POSITIONS = 128  # of lists that differ in length
LONG_VECTOR = 9  # fewer whole numbers in a cell may be a telephone number or an amount

_NUMBER = r"[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|nan|inf(?:inity)?)"
_BARE_VECTOR = re.compile(rf"{_NUMBER}(?:[\s,;|]+{_NUMBER})*[\s,;|]*", re.IGNORECASE)
_OPENING = re.compile(r"(?:[A-Za-z_.]{0,20}\(|[\[{])")
#: What numpy, torch and R write around numbers.
_WRAPPING = re.compile(
    r",\s*(?:dtype|device|grad_fn|requires_grad)=[^,)]+|,\s*shape=\([^)]*\)|\b[A-Za-z_][\w.]{0,20}(?=\()"
)
_PUNCTUATION = str.maketrans(dict.fromkeys("[](){},;|", " "))
_SPELLINGS = {
    **dict.fromkeys(("None", "null", "NULL", "NA", "<NA>", "--"), "nan"),
    **dict.fromkeys(("True", "true", "np.True_"), "1"),
    **dict.fromkeys(("False", "false", "np.False_"), "0"),
}


def is_nested(cell: object) -> bool:
    return isinstance(cell, list | tuple | set | dict) or getattr(cell, "ndim", 0) > 0


def parse_nested(name: str, texts: list[str]) -> Array | None:
    """Return the lists or dictionaries that a column's texts spell out, or None if most of them spell none."""
    written = [text for text in texts if not is_gap(text)]
    sample = written[:: len(written) // 50 + 1]
    if not sample:
        return None
    if np.mean([bool(_OPENING.match(text)) and text[-1] in ")]}" for text in sample]) < 0.8:
        if not all(map(_BARE_VECTOR.fullmatch, sample)):
            return None
        longest = max(len(re.findall(r"[^\s,;|]+", text)) for text in sample)
        if longest < LONG_VECTOR and not any("." in text and not is_number(text) for text in sample):
            return None
    if np.mean([is_nested(_parse(name, text)) for text in sample]) < 0.8:
        return None
    return objects(None if is_gap(text) else _parse(name, text) for text in texts)


def _parse(name: str, text: str) -> Any:
    """One cell's list or dictionary, or the text itself if it is neither."""
    bare = _WRAPPING.sub("", text) if "(" in text else text
    if re.search(r"[\"':]", bare):
        for parse, source in ((json.loads, text), (ast.literal_eval, bare)):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return parse(source)
        return text
    items = bare.translate(_PUNCTUATION).split()
    try:
        numbers = np.array([_SPELLINGS.get(item, item) for item in items if item != "..."], np.float64)
    except ValueError:
        return text
    if 0 < len(numbers) < len(items):
        raise Mistake(
            f"the vectors in column {name!r} were saved with '...' in place of most of their values, which are lost. "
            "numpy and torch shorten long arrays when printing them: save the table as Parquet, or call .tolist() first"
        )
    return numbers


def unnest(name: str, cells: Array, depth: int = 0) -> Iterator[tuple[str, Array]]:
    """Yield plain columns and matrices that together hold what a column of lists or dictionaries does."""
    if depth > MAX_NESTING:
        raise Mistake(f"column {name!r:.60} is nested over {MAX_NESTING} deep")
    for field, values in with_fields_spread(name, cells):
        if not any(map(is_nested, values)):
            yield field, values
        elif (matrix := _matrix(values)) is not None:
            yield field, matrix
        else:
            yield from _uneven(field, [_items(cell) for cell in values], depth)


def _items(cell: Any) -> list[Any]:
    if isinstance(cell, dict):
        return [f"{key}={value}" for key, value in cell.items()]
    if is_nested(cell):
        return cell.tolist() if hasattr(cell, "tolist") else list(cell)
    return [] if cell is None or is_gap(str(cell)) else [cell]


def _matrix(cells: Array) -> Array | None:
    """The cells as rows of a matrix, if every cell that is no gap holds equally many numbers."""
    present = [row for row, cell in enumerate(cells) if (len(cell) if is_nested(cell) else _items(cell))]
    try:
        stacked = np.array([cells[row] for row in present])
        if stacked.dtype.kind not in "biufO" or not present:
            return None
        stacked = stacked.astype("f4" if stacked.dtype == "f4" else "f8").reshape(len(present), -1)
    except (ValueError, TypeError, OverflowError):
        return None
    check_size(len(cells), stacked.shape[1])
    matrix = np.full((len(cells), stacked.shape[1]), np.nan, stacked.dtype)
    matrix[present] = stacked
    return matrix


def _uneven(name: str, lists: list[list[Any]], depth: int) -> Iterator[tuple[str, Array]]:
    """Lists of any lengths, whose items are dictionaries, lists, numbers or texts."""
    lengths = np.array([len(each) for each in lists])
    items = [item for each in lists for item in each]
    yield name, lengths
    if not items:
        return
    if any(isinstance(item, dict) for item in items):
        for field, values in with_fields_spread(name, objects(items), depth + 1):
            values = objects(map(_items, values)) if field == name else values
            yield from unnest(field, objects(map(list, np.split(values, lengths.cumsum()[:-1]))), depth + 1)
    elif any(map(is_nested, items)):
        if (vectors := _matrix(objects(items))) is not None:
            yield name, _summaries(vectors, lengths)
        else:
            yield from unnest(name, objects([x for item in each for x in _items(item)] for each in lists), depth + 1)
    elif all(item is None or isinstance(item, int | float | np.number) for item in items):
        numbers = np.array(items, np.float64)
        width = min(lengths.max(), max(MOST_POSITIONS, int(np.median(lengths))))
        check_size(len(lists), width)
        yield name, np.array([(each + [None] * width)[:width] for each in lists], np.float64)
        yield name, _summaries(numbers[:, None], lengths)
        if (numbers == np.round(numbers)).all():  # such as token ids, which count wherever they stand
            yield name, objects(" ".join(f"#{item:.0f}" for item in each) for each in lists)
    else:
        yield name, objects("\n".join(map(str, each)) for each in lists)


def _summaries(vectors: Array, lengths: Array) -> Array:
    """For each run of vectors, its mean, least, greatest and last. An empty run gets gaps."""
    some = lengths > 0
    ends = lengths.cumsum()[some]
    starts = ends - lengths[some]
    mean = np.add.reduceat(vectors, starts) / lengths[some, None]
    summaries = np.full((len(lengths), 4 * vectors.shape[1]), np.nan, vectors.dtype)
    summaries[some] = np.hstack(
        [mean, np.fmin.reduceat(vectors, starts), np.fmax.reduceat(vectors, starts), vectors[ends - 1]]
    )
    return summaries
