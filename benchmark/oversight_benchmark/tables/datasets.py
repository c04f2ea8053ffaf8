"""Columns sorted by what they are for."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from oversight_protocol import Array

from ..core.errors import Mistake
from .columns import Columns
from .joining import INDEX_NAME, label_places
from .secrets import ABSENT, FEWEST_IN_A_CLASS, MOST_CLASSES, MOST_UNBINNED, amounts_of, identify
from .spelling import Mark, folded

MASK_NAMES = ("attention_mask", "mask")
MOST_RESTARTS = 20  # of an index, in frames that were put end to end
MOST_SAMPLING = 20  # a shuffled index may come from a frame this many times as long


@dataclass(frozen=True)
class Roles:
    """What the user says about the columns, by name."""

    secret: str | tuple[str, ...] | None = None
    group: str | None = None
    drop: Sequence[str] = ()
    #: How many bins to cut a numeric secret into. 0 never cuts it, and None decides by its values.
    bins: int | None = None
    given: Sequence[str] = ()
    time: str | None = None
    #: The key that matches rows to labels.
    on: Sequence[str] = ()
    sheet: str | None = None
    #: A blank secret means "unknown", and so is never audited as a value.
    skip_blank: bool = False

    def __post_init__(self) -> None:
        if self.bins is not None and not (self.bins == 0 or 2 <= self.bins <= MOST_CLASSES):
            raise Mistake(f"bins must be 0, or from 2 to {MOST_CLASSES}")
        hidden = set(map(folded, self.secrets))
        for name in (self.group, self.time, *self.given):
            if name and folded(name) in hidden:
                raise Mistake(f"{name!r} is the secret, so it cannot also be the group, the time or given")

    @property
    def secrets(self) -> list[str]:
        names = [self.secret] if isinstance(self.secret, str) else self.secret or ()
        return list({folded(name): name for name in names}.values())

    @property
    def context(self) -> list[str]:
        """The columns that are neither audited nor secret."""
        return list(dict.fromkeys(name for name in (self.group, self.time, *self.given) if name))


@dataclass
class Dataset:
    """Raw columns, all of one length."""

    roles: Roles
    #: The columns to audit.
    features: Columns
    secrets: Columns
    #: The group, the time and what is given.
    context: Columns
    #: Marks the rows that certainly have no secret, such as padding.
    unlabelled: Array
    #: Columns that are not audited. They may still show which rows are one person's.
    dropped: Columns = field(default_factory=Columns)
    #: Marks the rows of a separate test set.
    is_test: Array | None = None
    #: Marks the tokens that are not padding, shaped (rows, tokens).
    mask: Array | None = None

    @property
    def notes(self) -> list[str]:
        return self.features.notes

    def __len__(self) -> int:
        return len(self.unlabelled)

    def with_test(self, test: "Dataset") -> "Dataset":
        """Return these rows followed by those of a test set, which must have the same columns."""
        if extra := [name for name in test.features.names if name not in self.features]:
            raise Mistake(f"only the test set has the column {extra[0]!r}: leave it out with --drop")
        test.secrets.named = list(zip(self.secrets.names, (values for _, values in test.secrets.named), strict=True))
        parts = {
            part: replace(ours := getattr(self, part), named=_stacked(ours, getattr(test, part)))
            for part in ("features", "secrets", "context")
        }
        return Dataset(
            self.roles,
            unlabelled=np.r_[self.unlabelled, test.unlabelled],
            is_test=np.arange(len(self) + len(test)) >= len(self),
            **parts,
        )


def _stacked(ours: Columns, theirs: Columns) -> list[tuple[str, Array]]:
    stacked, in_order = [], ours.names == theirs.names
    for place, (name, values) in enumerate(ours.named):
        if name not in theirs:
            raise Mistake(f"in the test set, {theirs.missing(name)}")
        other = theirs.named[place][1] if in_order else theirs.get(name)
        if values.shape[1:] != other.shape[1:]:
            raise Mistake(f"the rows of {name!r} are shaped {values.shape[1:]}, but {other.shape[1:]} in the test set")
        alike = values.dtype.kind == other.dtype.kind or {values.dtype.kind, other.dtype.kind} <= set("biuf")
        stacked.append((name, np.concatenate([each if alike else _as_objects(each) for each in (values, other)])))
    return stacked


def _as_objects(values: Array) -> Array:
    return (values.astype(str) if values.dtype.kind == "M" else values).astype(object)


def assign_roles(columns: Columns, labels: Columns | None, roles: Roles) -> Dataset:
    """Sort the columns by their roles. With `labels`, the secrets come from there, and so may the context.

    A name in `roles.drop` that no column has is ignored here, since it may be meant for another file.
    """
    secrets = Columns(mark=(labels or columns).mark)
    if labels is None:
        for name in _secret_names(columns, roles):
            if folded(name) in map(folded, roles.drop):
                raise Mistake(f"{name!r} is the secret, so it cannot also be dropped")
            secrets.named.append((name, columns.pop(name)))
        unlabelled = np.zeros(secrets.length, bool)
    else:
        labels, unlabelled = _aligned(columns, labels, roles)
        secrets.named = [(name, labels.get(name)) for name in roles.secrets or _secret_names(labels, roles)]
    context = Columns(mark=columns.mark)
    for name in roles.context:
        from_labels = labels is not None and name in labels and name not in columns
        context.named.append((name, labels.get(name) if labels and from_labels else columns.pop(name)))
    dropped = Columns([each for name in roles.drop for each in columns.drop(name)])
    dropped.named += [each for each in (labels.named if labels else ()) if each[0] not in secrets]
    _leave_out_index(columns)
    mask = _take_mask(columns)
    if columns.arrays and "x" in columns.names and (unused := [name for name in columns.names if name != "x"]):
        columns.notes.append(f"Only the array 'x' was audited, not {', '.join(map(repr, unused[:12]))}.")
        dropped.named += [each for name in unused for each in columns.drop(name)]
    if not len(unlabelled):
        raise Mistake("there are no rows")
    return Dataset(roles, columns, secrets, context, unlabelled, dropped, mask=mask)


def _secret_names(columns: Columns, roles: Roles) -> list[str]:
    if columns.arrays and len(columns.named) == 1 and "s" not in columns and not roles.on:
        raise Mistake("it holds one array and no secret: give the secrets with --labels FILE")
    if roles.secrets or (columns.arrays and "s" in columns):
        return roles.secrets or ["s"]
    if columns.arrays:
        raise Mistake(f"it has no array 's', only {', '.join(columns.names[:12])}: name the secret's with --secret")
    raise Mistake("name the column that holds the secret, with --secret COLUMN")


def _aligned(columns: Columns, labels: Columns, roles: Roles) -> tuple[Columns, Array]:
    """The labels in the order of the rows, and which rows have none."""
    places = label_places(columns, labels, roles.secrets, roles.on)
    if places is None:
        return labels, np.zeros(len(labels.get(roles.secrets[0])), bool)
    if missing := int(np.sum(places == ABSENT)):
        columns.notes.append(f"{missing:,} rows have a key that the labels lack.")
    named = [(name, values[places]) for name, values in labels.named if len(values) == labels.length]
    return replace(labels, named=named), places == ABSENT


def is_copy(values: Array, labels: Array, marks: tuple[Mark, Mark]) -> bool:
    """Whether a column holds the labels themselves, or their classes under other names. Each has a decimal mark."""
    if values.shape != labels.shape or values.ndim > 1 or not len(values):
        return False
    (codes, names), (label_codes, classes) = identify(values), identify(labels)
    if not np.array_equal(codes, label_codes):
        return False
    ours, theirs = amounts_of(codes, names, marks[0]), amounts_of(codes, classes, marks[1])
    if list(map(folded, names)) == list(map(folded, classes)):
        return True
    if ours and theirs and np.array_equal(ours[0], theirs[0], equal_nan=True):
        return True
    # Any two measurements of the same people divide the rows alike, so only real classes can have been renamed.
    return len(classes) * FEWEST_IN_A_CLASS <= len(codes) and (len(classes) <= MOST_UNBINNED or not theirs)


def _leave_out_index(columns: Columns) -> None:
    """Remove the row numbers that pandas and R save."""
    for name, values in list(columns.named):
        if name.startswith("__index_level_"):
            columns.drop(name)
        elif INDEX_NAME.fullmatch(folded(name)) and len(columns.named) > 1:
            # In a file with no header, a first column of shuffled numbers may as well be data.
            may_be_shuffled = name != "column 1" or not columns.numbered
            if _numbers_rows(values, may_be_shuffled):
                columns.drop(name)
                columns.notes.append(f"{name!r} only numbers the rows, and was left out. To audit it, rename it.")


def _numbers_rows(values: Array, may_be_shuffled: bool) -> bool:
    with suppress(ValueError, TypeError, OverflowError):
        if values.ndim == 1 and values.dtype.kind != "f" and len(values) > 1:
            numbers = values.astype(np.int64)
            steps, restarts = np.diff(numbers), numbers[1:] == numbers[0]
            in_parts = ((steps == 1) | restarts).all() and restarts.sum() <= min(MOST_RESTARTS, len(values) / 20)
            dense = numbers.min() >= 0 and numbers.max() < MOST_SAMPLING * len(numbers)
            shuffled = may_be_shuffled and dense and len(np.unique(numbers)) == len(numbers)
            return bool((steps > 0).all() or in_parts or shuffled)
    return False


def _take_mask(columns: Columns) -> Array | None:
    """Remove and return the attention mask, if there is one that fits an array of tokens."""
    for name in MASK_NAMES:
        if name in columns and (mask := columns.get(name)).ndim == 2 and mask.dtype.kind in "biuf":
            shapes = [values.shape for _, values in columns.named if values.ndim > 2]
            if any(shape[-2] == mask.shape[1] for shape in shapes):
                return columns.pop(name) != 0
    return None
