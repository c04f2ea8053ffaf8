"""Turns a secret's column into classes."""

from dataclasses import dataclass, field, replace

import numpy as np

from oversight_protocol import Array

from ..core.errors import Mistake
from .spelling import SAMPLE, Mark, dates, folded, is_gap, levels, numbers, units

BINS = 4
MOST_UNBINNED = 20
FEWEST_IN_A_CLASS = 10
MOST_CLASSES = 256
ABSENT = -1
AS_CODES = "with each value as a class"
IGNORE_INDEX = -100  # torch's mark for "no label"


@dataclass(frozen=True, eq=False)
class Secret:
    """One way to read a secret. `codes` has each row's class, or ABSENT for a row that cannot be tested."""

    name: str
    codes: Array
    classes: list[str]
    #: How the column was read, in words that complete "Read ...".
    reading: str = "as it is"
    rows_without: int = 0
    #: The classes with too few rows to test, and their sizes.
    rare_classes: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    #: Each value is a class here, and another reading tests the rare ones too, in bins.
    also_binned: bool = False


def is_one_hot(values: Array) -> bool:
    matrix = values.ndim == 2 and values.shape[1] > 1 and values.dtype.kind in "biuf"
    return bool(matrix and np.isin(values, (0, 1)).all() and (values.sum(axis=1) == 1).all())


def identify(values: Array) -> tuple[Array, list[str]]:
    """Return a code for each row, or ABSENT for a gap, and each code's text. Letter case and spacing are ignored.

    Codes are numbered in order of appearance, so that their spelling changes nothing.
    """
    texts, places = levels(values.astype(str) if values.dtype.kind == "M" else values)
    known: dict[str, tuple[int, str]] = {}
    gaps = set(filter(is_gap, texts))
    others = [text for text in texts if text not in gaps]
    if "+" in others:
        gaps.discard("-")
    if others and all(len(text) == 2 and text.isalpha() and text.isupper() for text in others):
        gaps.discard("NA")  # among EU, AS and SA, it is North America
    codes = [ABSENT if text in gaps else known.setdefault(folded(text), (len(known), text))[0] for text in texts]
    return np.array(codes, np.int64)[places], [name for _, name in known.values()]


def amounts_of(codes: Array, names: list[str], mark: Mark) -> tuple[Array, bool] | None:
    """Return each row's number, or its moment in seconds, and whether they are moments. None if they are neither."""
    amounts = numbers(names, mark)
    if len(amounts) and np.isnan(amounts).mean() <= (0.1 if len(amounts) > MOST_UNBINNED else 0):
        return np.r_[amounts, np.nan][codes], False
    if moments := dates(names):
        return np.r_[(moments[0] - np.datetime64(0, "s")) / np.timedelta64(1, "s"), np.nan][codes], True
    return None


def readings_of(
    name: str, values: Array, mark: Mark, bins: int | None, unlabelled: Array, skip_blank: bool
) -> list[Secret]:
    """Return every way in which a column may be meant as a secret, with the likeliest first.

    Whole numbers may be amounts or codes, and a blank may mean "unknown" or "no". An audit tests each reading.
    `unlabelled` marks rows that certainly have no secret. `bins` is the number of bins, 0 for none, or None to decide.
    """
    codes, names = identify(values)
    codes[unlabelled] = ABSENT
    found = amounts_of(codes, names, mark)
    if found is None and bins:
        raise Mistake(f"the secret {name!r} is not numeric, so it cannot be cut into bins")
    notes = []
    if found and (padding := _padding(found[0])).any():
        found[0][padding], codes[padding], unlabelled = np.nan, ABSENT, unlabelled | padding
        notes.append(
            f"{padding.sum():,} rows are labelled {IGNORE_INDEX}, torch's mark for no label, and are left out."
        )
    options = _numeric_readings(codes, names, *found, bins) if found else [(codes, names, "as it is")]
    blank = (options[0][0] == ABSENT) & ~unlabelled
    if not skip_blank and blank.sum() >= FEWEST_IN_A_CLASS and (options[0][0] != ABSENT).any():
        blank_or_not = np.where(unlabelled, ABSENT, blank), ["(filled in)", "(blank)"], "as blank or filled in"
        options = [*options, blank_or_not] if _count_classes(options[0][0]) > 1 else [blank_or_not]
    if not _count_classes(options[0][0]):
        raise Mistake(f"the secret {name!r} is empty in every row")
    if _count_classes(options[0][0]) == 1:
        only = options[0][1][options[0][0].max()]
        raise Mistake(f"the secret {name!r} has a single class, {only!r:.60}: it needs at least two")
    readings = [_testable(name, *option, list(notes)) for option in options]
    return [replace(each, also_binned=each.reading == AS_CODES) for each in readings]


def _count_classes(codes: Array) -> int:
    return len(np.unique(codes[codes != ABSENT]))


def _padding(amounts: Array) -> Array:
    """The rows labelled -100, if the other labels are whole numbers that cannot be on one scale with it."""
    padding = amounts == IGNORE_INDEX
    others = amounts[~padding & ~np.isnan(amounts)]
    return padding & bool(len(others) and others.min() >= -1 and (others == np.round(others)).all())


def _numeric_readings(
    codes: Array, names: list[str], amounts: Array, moments: bool, bins: int | None
) -> list[tuple[Array, list[str], str]]:
    present = amounts[~np.isnan(amounts)]
    distinct, counts = np.unique(present, return_counts=True)
    # 1 and 1.0 are one class, but $1 and £1 are not, and codes too long for a float are told apart by their text.
    by_text = moments or np.abs(distinct).max(initial=0) > 2**53 or len(set(map(units, names[:SAMPLE])) - {""}) > 1
    exact = (codes, names) if by_text else identify(amounts)
    if bins == 0 or len(distinct) <= (MOST_UNBINNED if bins is None else 1):
        return [(*exact, "as it is")]
    as_codes = [(*exact, AS_CODES)]
    counting = distinct[0] in (0, 1) and (np.diff(distinct) == 1).all()
    if bins is None and counting and len(present) >= FEWEST_IN_A_CLASS * len(distinct):
        # These are probably class labels. As amounts, a weak trend would still show sooner in a few bins.
        return [*as_codes, _binned(amounts, distinct, BINS, moments)]
    may_be_codes = bins is None and not moments and counts[counts >= FEWEST_IN_A_CLASS].sum() >= len(present) / 2
    return [_binned(amounts, distinct, bins or BINS, moments), *(as_codes if may_be_codes else [])]


def _binned(amounts: Array, distinct: Array, bins: int, moments: bool) -> tuple[Array, list[str], str]:
    ordered = np.sort(amounts[~np.isnan(amounts)])
    edges = ordered[(np.linspace(0, 1, bins + 1)[1:-1] * (len(ordered) - 1)).astype(int)]
    edges = np.unique(np.minimum(edges, distinct[-2]))
    shown = [str(np.datetime64(int(edge), "s"))[:10] if moments else f"{edge:.6g}" for edge in edges]
    names = [f"up to {edge}" for edge in shown] + [f"over {shown[-1]}"]
    codes = np.where(np.isnan(amounts), ABSENT, np.searchsorted(edges, amounts))
    return codes, names, f"in {len(names)} bins at its quantiles"


def _testable(name: str, codes: Array, names: list[str], reading: str, notes: list[str]) -> Secret:
    """Leave out the classes that are too small, and pool the smallest if there are too many."""
    counts = np.bincount(codes[codes != ABSENT], minlength=len(names))
    rare = {names[index]: int(counts[index]) for index in np.flatnonzero((counts > 0) & (counts < FEWEST_IN_A_CLASS))}
    ranked = np.argsort(-counts, kind="stable")[: np.sum(counts >= FEWEST_IN_A_CLASS)]
    kept, pooled = np.split(ranked, [MOST_CLASSES - (len(ranked) > MOST_CLASSES)])
    renumbered = np.full(len(names) + 1, ABSENT)
    renumbered[np.sort(kept)], renumbered[pooled] = np.arange(len(kept)), len(kept)
    classes = [names[index] for index in np.sort(kept)]
    if reading != "as it is":
        notes.append(f"The secret was read {reading}.")
    if len(pooled):
        classes.append("(all others)")
        notes.append(f"The {len(pooled):,} smallest classes were pooled into one, to stay within {MOST_CLASSES}.")
    return Secret(name, renumbered[codes], classes, reading, int((codes == ABSENT).sum()), rare, notes)
