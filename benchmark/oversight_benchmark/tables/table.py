"""Named columns, and what each is for, become a table."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from oversight_protocol import Array

from ..core.errors import Mistake
from .features import encode, fill_gaps
from .limits import check_size
from .secrets import ABSENT, classify, identify
from .spelling import Mark, folded

FEWEST_IN_A_CLASS = 10
MOST_CLASSES = 256
DOUBLE_PRECISION_VALUES = 2**25


@dataclass(frozen=True)
class Roles:
    secret: str | None = None
    group: str | None = None
    drop: Sequence[str] = ()
    #: How many bins to cut a numeric secret into. 0 never cuts it, and None decides by its values.
    bins: int | None = None


@dataclass
class Columns:
    """A table as it was read. A matrix under one name stands for many columns."""

    named: list[tuple[str, Array]]
    mark: Mark = "."
    notes: list[str] = field(default_factory=list)

    def pop(self, name: str) -> Array:
        names = [each for each, _ in self.named]
        found = [i for i, each in enumerate(names) if each == name]
        found = found or [i for i, each in enumerate(names) if folded(each) == folded(name)]
        if len(found) > 1:
            raise Mistake(f"{len(found)} columns are named {name!r}: rename all but one")
        if not found:
            close = difflib.get_close_matches(name, names, n=1)
            listed = ", ".join(f"{each!r:.40}" for each in names[:12]) + (", ..." if len(names) > 12 else "")
            raise Mistake(
                f"there is no column {name!r}. "
                + (f"Did you mean {close[0]!r}?" if close else f"The columns are {listed}")
            )
        return self.named.pop(found[0])[1]


@dataclass(frozen=True, eq=False)
class Table:
    """`x` holds every row read, and may be a view of a file. `s` is ABSENT for the rows that cannot be tested."""

    x: Array
    s: Array
    secret: str
    classes: list[str]
    #: For each column of `x`, the user's column that it came from.
    sources: list[str]
    groups: Array | None
    without_secret: int
    rare_classes: dict[str, int]
    notes: list[str]

    def rows(self, chosen: Array) -> Array:
        """A copy as floats. Small tables keep double precision, since a code may lie in the last digits."""
        double = self.x.dtype.itemsize > 4 and self.x.size <= DOUBLE_PRECISION_VALUES
        taken, step = np.empty((len(chosen), self.x.shape[1]), "f8" if double else "f4"), 2**22 // self.x.shape[1]
        for start in range(0, len(chosen), step):
            taken[start : start + step] = self.x[chosen[start : start + step]]
        return taken


def assemble(columns: Columns, roles: Roles, s: Array | None = None, groups: Array | None = None) -> Table:
    """`s` and `groups` are for when the secret or the groups are not among the columns."""
    if roles.bins is not None and not (roles.bins == 0 or 2 <= roles.bins <= MOST_CLASSES):
        raise Mistake(f"bins must be 0, or from 2 to {MOST_CLASSES}")
    if s is None and roles.secret is None:
        raise Mistake("name the column that holds the secret, with --secret COLUMN")
    secret, notes = roles.secret or "s", columns.notes
    for name in (roles.group, *roles.drop):
        if name and s is None and folded(name) == folded(secret):
            raise Mistake(f"{name!r} is the secret, so it cannot also be dropped or be the group")
    s = _single("the secret", columns.pop(secret) if s is None else s)
    groups = columns.pop(roles.group) if roles.group else groups
    for name in dict.fromkeys(roles.drop):
        if folded(name) != folded(roles.group or "\0"):
            columns.pop(name)
    if not len(s):
        raise Mistake("there are no rows")
    for name, values in [*columns.named, *([] if groups is None else [("group", groups)])]:
        if len(values) != len(s):
            raise Mistake(f"{name!r} has {len(values):,} rows, but there are {len(s):,} secrets")
    x, sources = fill_gaps(*_features(columns), notes)
    classes = classify(secret, s, columns.mark, roles.bins)
    if classes.binned:
        notes.append(f"The secret is numeric, and was cut into {len(classes.names)} bins at its quantiles.")
    codes, names, rare = _testable(secret, classes.codes, classes.names, notes)
    grouped = None if groups is None else identify(_single("the group", groups)).codes
    return Table(x, codes, secret, names, sources, grouped, int((classes.codes == ABSENT).sum()), rare, notes)


def _single(what: str, values: Array) -> Array:
    matrix = values.ndim == 2 and values.shape[1] > 1 and values.dtype.kind in "biuf"
    if matrix and np.isin(values, (0, 1)).all() and (values.sum(axis=1) == 1).all():
        return values.argmax(axis=1)
    if values.ndim == 0 or values.size != len(values):
        raise Mistake(f"{what} must have one value for each row, but its shape is {values.shape}")
    return values.ravel()


def _features(columns: Columns) -> tuple[Array, list[str]]:
    blocks, sources = [], []
    for name, values in columns.named:
        blocks.append(encode(name, values, columns.mark, columns.notes))
        width = blocks[-1].shape[1]
        sources += [f"{name}[{index}]" for index in range(width)] if values.ndim > 1 else [name] * width
        check_size(len(values), len(sources))
    if not sources:
        raise Mistake("there is no column to audit beside the secret")
    if len(blocks) == 1:
        return blocks[0], sources
    small = len(blocks[0]) * len(sources) <= DOUBLE_PRECISION_VALUES
    with np.errstate(over="ignore"):
        return np.concatenate(blocks, axis=1, dtype="f8" if small else "f4"), sources


def _testable(secret: str, codes: Array, names: list[str], notes: list[str]) -> tuple[Array, list[str], dict[str, int]]:
    counts = np.bincount(codes[codes != ABSENT], minlength=len(names))
    if not counts.any():
        raise Mistake(f"the secret {secret!r} is empty in every row")
    if np.count_nonzero(counts) == 1:
        raise Mistake(
            f"the secret {secret!r} has a single class, {names[counts.argmax()]!r:.60}: it needs at least two"
        )
    rare = {names[index]: int(counts[index]) for index in np.flatnonzero((counts > 0) & (counts < FEWEST_IN_A_CLASS))}
    ranked = np.argsort(-counts, kind="stable")[: np.sum(counts >= FEWEST_IN_A_CLASS)]
    kept, pooled = np.split(ranked, [MOST_CLASSES - (len(ranked) > MOST_CLASSES)])
    renumbered = np.full(len(names) + 1, ABSENT)
    renumbered[np.sort(kept)], renumbered[pooled] = np.arange(len(kept)), len(kept)
    names = [names[index] for index in np.sort(kept)]
    if len(pooled):
        names.append("(all others)")
        notes.append(f"The {len(pooled):,} smallest classes were pooled into one, to stay within {MOST_CLASSES}.")
    return renumbered[codes], names, rare
