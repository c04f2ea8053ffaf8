"""Turns columns of any kind into numbers, losing as little as it can: whatever is lost could be the leak."""

import re
from collections import Counter
from contextlib import suppress

import numpy as np

from oversight_protocol import Array

from ..core.errors import Mistake
from .limits import MAX_MAGNITUDE, check_size
from .spelling import Mark, dates, is_gap, levels, numbers

ONE_HOT_LEVELS = 48
WORDS = 64
FEWEST_FOR_A_COLUMN = 3


def encode(name: str, values: Array, mark: Mark, notes: list[str]) -> Array:
    """One column's features, as a matrix. Gaps are still NaN."""
    if values.dtype.kind == "c":
        raise Mistake(f"column {name!r} holds complex numbers: give their real and imaginary parts as two columns")
    if values.dtype.kind in "biuf":
        return values.reshape(len(values), -1)
    if values.dtype.kind == "M":
        return _calendar(values)
    if values.dtype.kind == "m":
        return (values / np.timedelta64(1, "s"))[:, None]
    if values.ndim > 1:
        return np.hstack([encode(name, column, mark, notes) for column in values.reshape(len(values), -1).T])
    if values.dtype.kind == "O" and any(isinstance(value, list | tuple | np.ndarray) for value in values[:100]):
        return _vectors(name, values.tolist())
    texts, places = levels(values)
    return _from_texts(name, texts, np.bincount(places), mark, notes)[places]


def _from_texts(name: str, texts: list[str], counts: Array, mark: Mark, notes: list[str]) -> Array:
    if all(text[:1] + text[-1:] in ("[]", "") for text in texts):
        with suppress(ValueError):
            return _vectors(name, [np.array(text[1:-1].replace(",", " ").split(), float) for text in texts])
    parsed = numbers(texts, mark)
    other = np.isnan(parsed)
    words = [text for text, odd in zip(texts, other, strict=True) if odd and not is_gap(text)]
    if len(words) <= (~other).sum() / 2:
        # What stands in a number's place may itself tell, as "refused" does beside "n/a".
        kinds = _one_hot(counts * other) if words else np.empty((len(texts), 0))
        return np.column_stack([parsed, kinds])
    if moments := dates(texts):
        if moments[1]:
            notes.append(f"The dates in {name!r} fit both day-first and month-first, and were read day-first.")
        return _calendar(moments[0])
    if len(texts) <= ONE_HOT_LEVELS:
        return _one_hot(counts, 1)[:, len(texts) == 2 :]
    notes.append(f"{name!r} has {len(texts):,} different texts. Each was read as a category, and by its common words.")
    alphabetical = np.argsort(np.argsort([text[:40].casefold() for text in texts], kind="stable"))
    return np.column_stack([alphabetical, [len(text) for text in texts], _one_hot(counts), _words(texts, counts)])


def _one_hot(counts: Array, fewest: int = FEWEST_FOR_A_COLUMN) -> Array:
    common = np.argsort(-counts, kind="stable")[:ONE_HOT_LEVELS]
    return (np.arange(len(counts))[:, None] == common[counts[common] >= fewest]).astype(np.float32)


def _words(texts: list[str], counts: Array) -> Array:
    """Whether each text has each of the words that many different texts share."""
    bags = [dict.fromkeys(re.findall(r"[^\W\d_]+", text.casefold())) for text in texts]
    common = Counter(word for bag in bags for word in bag).most_common(WORDS)
    words = [word for word, count in common if FEWEST_FOR_A_COLUMN <= count < len(texts)]
    return np.array([[word in bag for word in words] for bag in bags], np.float32).reshape(len(counts), len(words))


def _calendar(moments: Array) -> Array:
    moments = moments.astype("datetime64[us]").ravel()
    days, months, day = moments.astype("datetime64[D]"), moments.astype("datetime64[M]"), np.timedelta64(1, "D")
    parts = np.column_stack(
        [
            (days - np.datetime64(0, "D")) / day,
            months.astype(np.int64) % 12,
            (days - months) / day,
            days.astype(np.int64) % 7,
            (moments - days) / np.timedelta64(1, "s"),
        ]
    )
    return np.where(np.isnat(moments)[:, None], np.nan, parts)


def _vectors(name: str, cells: list) -> Array:
    """A column that holds a list of numbers in each cell, such as an embedding."""
    present = [row for row, cell in enumerate(cells) if np.ndim(cell) and len(cell)]
    try:
        stacked = np.array([np.ravel(cells[row]) for row in present]).reshape(len(present), -1)
        check_size(len(cells), stacked.shape[1])
        vectors = np.full((len(cells), stacked.shape[1]), np.nan, "f4" if stacked.dtype == "f4" else "f8")
        vectors[present] = stacked
    except (ValueError, TypeError) as error:
        raise (
            error
            if isinstance(error, Mistake)
            else Mistake(f"the lists in column {name!r} must all hold equally many numbers")
        ) from None
    return vectors


def fill_gaps(x: Array, names: list[str], notes: list[str]) -> tuple[Array, list[str]]:
    """Puts the median in each gap, and adds a column that marks the gaps. Refuses infinities."""
    if x.dtype.kind != "f" or not x.size:
        return x, names
    step = max(1, 2**22 // x.shape[1])
    odd = np.zeros(x.shape[1], bool)
    for start in range(0, len(x), step):
        part = x[start : start + step].astype(np.promote_types(x.dtype, np.float32), copy=False)
        if not np.abs(part).max() <= MAX_MAGNITUDE:
            for row, column in np.argwhere(np.abs(part) > MAX_MAGNITUDE)[:1]:
                what = "an infinity" if np.isinf(part[row, column]) else f"a number beyond ±{MAX_MAGNITUDE:g}"
                raise Mistake(
                    f"column {names[column]!r} has {what} in data row {start + row + 1:,}: "
                    "replace it with a finite number, or leave it empty"
                )
            odd |= np.isnan(part).any(axis=0)
    if not odd.any():
        return x, names
    columns = np.flatnonzero(odd)
    gaps = np.isnan(x[:, columns])
    patterns = list({np.packbits(gap).tobytes(): index for index, gap in enumerate(gaps.T)}.values())
    filled = np.hstack([x, gaps[:, patterns]])
    for column, gap in zip(columns, gaps.T, strict=True):
        filled[gap, column] = 0 if gap.all() else np.median(x[~gap, column])
    notes.append(f"{gaps.any(axis=1).sum():,} rows have missing values. Which values are missing was audited too.")
    return filled, names + [names[columns[index]] for index in patterns]
