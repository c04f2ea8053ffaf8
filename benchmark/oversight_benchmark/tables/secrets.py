"""Turns a column into classes."""

from dataclasses import dataclass

import numpy as np

from oversight_protocol import Array

from ..core.errors import Mistake
from .spelling import Mark, dates, folded, is_gap, levels, numbers

BINS = 4
MOST_UNBINNED = 20
ABSENT = -1


@dataclass(frozen=True, eq=False)
class Classes:
    """Each row's class, or ABSENT. Classes are numbered in order of appearance, so their spelling changes nothing."""

    codes: Array
    names: list[str]
    binned: bool = False


def identify(values: Array) -> Classes:
    """Equal values share a class, whatever their letter case and spacing."""
    texts, places = levels(values)
    known: dict[str, tuple[int, str]] = {}
    gaps = set(filter(is_gap, texts))
    others = [text for text in texts if text not in gaps]
    if "+" in others:
        gaps.discard("-")
    if others and all(len(text) == 2 and text.isalpha() and text.isupper() for text in others):
        gaps.discard("NA")  # among EU, AS and SA, it is North America
    codes = [ABSENT if text in gaps else known.setdefault(folded(text), (len(known), text))[0] for text in texts]
    return Classes(np.array(codes, np.int64)[places], [name for _, name in known.values()])


def classify(name: str, values: Array, mark: Mark, bins: int | None) -> Classes:
    """With `bins` left open, numbers are binned unless they are few or count up from 0 or 1, as class labels do."""
    classes = identify(values.astype("datetime64[s]").astype(str) if values.dtype.kind == "M" else values)
    amounts = numbers(classes.names, mark)
    numeric = len(amounts) > 0 and np.isnan(amounts).mean() <= (0.1 if len(amounts) > MOST_UNBINNED else 0)
    if np.isinf(amounts).any() and numeric:
        raise Mistake(f"the secret {name!r} has an infinity: replace it with a finite number, or leave it empty")
    moments = None if numeric else dates(classes.names)
    if not numeric and not moments:
        if bins:
            raise Mistake(f"the secret {name!r} is not numeric, so it cannot be cut into bins")
        return classes
    amounts = moments[0].astype("datetime64[s]").astype(np.float64) if moments else amounts
    column = np.r_[amounts, np.nan][classes.codes]
    present = column[~np.isnan(column)]
    distinct = np.unique(present)
    labels = distinct[0] in (0, 1) and (np.diff(distinct) == 1).all() and len(present) >= 10 * len(distinct)
    if bins == 0 or (bins is None and (len(distinct) <= MOST_UNBINNED or labels)):
        return classes if moments else identify(column)  # 1 and 1.0 are one class
    edges = np.unique(np.quantile(present, np.linspace(0, 1, (bins or BINS) + 1)[1:-1], method="lower"))
    edges = np.unique(np.minimum(edges, distinct[-2:][0]))
    chosen = np.searchsorted(edges, column)

    def shown(amount: float) -> str:
        return str(np.datetime64(int(amount), "s"))[:10] if moments else f"{amount:.6g}"

    names = [f"up to {shown(edge)}" for edge in edges] + [f"over {shown(edges[-1])}"]
    return Classes(np.where(np.isnan(column), ABSENT, chosen), names, binned=True)
