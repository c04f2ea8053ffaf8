"""A dataset as numbers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from oversight_protocol import Array

from ..core.errors import Mistake
from .columns import Columns
from .datasets import Dataset
from .features import DOUBLE_PRECISION_VALUES, Encoder, TextColumn
from .secrets import Secret, amounts_of, identify, is_one_hot, readings_of
from .spelling import dates


@dataclass(frozen=True, eq=False)
class Given:
    """What a reader may know anyway."""

    names: list[str]
    #: Features for a probe, shaped (rows, features).
    x: Array
    #: One code for each combination of the given categories, shaped (rows,).
    categories: Array
    #: The given numbers and dates, shaped (rows, columns).
    amounts: Array


@dataclass(frozen=True, eq=False)
class Table:
    """Every row that was read, whether or not it can be tested."""

    #: The features, shaped (rows, features). It may be a view of a file.
    x: Array
    #: For each feature, the user's column that it came from.
    sources: list[str]
    texts: list[TextColumn]
    #: For each secret, the ways to read it, with the likeliest first.
    secrets: list[list[Secret]]
    #: The user's groups as codes, with -1 for a row that has none.
    groups: Array | None
    times: Array | None
    given: Given | None
    notes: list[str]
    dataset: Dataset

    @classmethod
    def of(cls, dataset: Dataset, embed: Callable[[list[str]], Array] | None = None) -> "Table":
        """Encode a dataset. `embed` turns texts into vectors, which are added for each column of free text."""
        roles, context = dataset.roles, dataset.context
        for name, values in [*dataset.secrets.named, *dataset.features.named, *context.named]:
            if len(values) != len(dataset):
                raise Mistake(f"{name!r} has {len(values):,} rows, but there are {len(dataset):,} secrets")
        encoder = _encoded(dataset.features, list(dataset.notes))
        if not encoder.sources:
            raise Mistake("there is no column to audit beside the secret")
        if embed and not encoder.texts:
            raise Mistake("there is no column of free text to embed")
        for column in encoder.texts:
            if embed:
                encoder.append(column.name, embed(column.texts)[column.places])
        secrets = [
            readings_of(
                name,
                _single("the secret", values),
                dataset.secrets.mark,
                roles.bins,
                dataset.unlabelled,
                roles.skip_blank,
            )
            for name, values in dataset.secrets.named
        ]
        return cls(
            *encoder.matrix(),
            texts=encoder.texts,
            secrets=secrets,
            groups=identify(_single("the group", context.get(roles.group)))[0] if roles.group else None,
            times=_times(context, roles.time) if roles.time else None,
            given=_given(context, list(dict.fromkeys(roles.given))) if roles.given else None,
            notes=encoder.notes,
            dataset=dataset,
        )

    @property
    def secret(self) -> Secret:
        """The likeliest reading of the first secret."""
        return self.secrets[0][0]

    def rows(self, chosen: Array) -> Array:
        """Copy some rows as floats. A small table keeps double precision, since a code may lie in the last digits."""
        double = self.x.dtype.itemsize > (2 if self.x.dtype.kind in "iu" else 4)
        precision = "f8" if double and self.x.size <= DOUBLE_PRECISION_VALUES else "f4"
        taken, step = np.empty((len(chosen), self.x.shape[1]), precision), 2**22 // self.x.shape[1]
        for start in range(0, len(chosen), step):
            taken[start : start + step] = self.x[chosen[start : start + step]]
        return taken


def _encoded(columns: Columns, notes: list[str]) -> Encoder:
    encoder = Encoder(columns.mark, notes)
    for name, values in columns.named:
        try:
            encoder.add(name, values)
        except Mistake as mistake:
            if values.ndim < 3:
                raise
            raise Mistake(f"{mistake}. If {name!r} holds tokens or layers, add --pool mean or --layers") from None
    return encoder


def _single(what: str, values: Array) -> Array:
    if is_one_hot(values):
        return values.argmax(axis=1)
    if values.size != len(values):
        raise Mistake(f"{what} must have one value for each row, but its shape is {values.shape}")
    return values.ravel()


def as_amounts(values: Array, columns: Columns) -> tuple[Array, bool] | None:
    """Return one of the `columns` as numbers, and whether they are moments in seconds. None if it holds neither."""
    if values.dtype.kind == "M":
        return (values - np.datetime64(0, "s")) / np.timedelta64(1, "s"), True
    if values.dtype.kind in "biuf":
        return values.astype(np.float64), False
    return amounts_of(*identify(values), columns.mark)


def _times(context: Columns, name: str) -> Array:
    values = _single("the time", context.get(name))
    times, _ = as_amounts(values, context) or (None, False)
    if times is None:
        raise Mistake(f"the time {name!r} must hold numbers, or dates in one format such as 2024-12-31")
    if np.isnan(times).any():
        raise Mistake(f"the time {name!r} is missing or unreadable in data row {np.isnan(times).argmax() + 1:,}")
    if values.dtype.kind not in "Mbiuf" and (moments := dates(identify(values)[1])) and moments[1]:
        raise Mistake(f"the dates in {name!r} fit both day-first and month-first: write them as 2024-12-31")
    return times


def _given(context: Columns, names: list[str]) -> Given:
    rows = context.length
    encoder, amounts = Encoder(context.mark, []), [np.zeros((rows, 0))]
    categories: list[Any] = [np.zeros(rows, int)]
    for name in names:
        values = context.get(name)
        values = values.reshape(rows, -1) if values.dtype.kind in "biuf" else _single("given", values)
        found, _ = as_amounts(values, context) or (None, False)
        if found is not None and len(np.unique(found[~np.isnan(found)])) > 2:
            encoder.add(name, values if values.dtype.kind == "M" else found)
            amounts.append(np.nan_to_num(found.reshape(rows, -1), posinf=0, neginf=0))
            categories.append(np.isfinite(found.reshape(rows, -1)).all(axis=1))
        else:
            columns = [identify(column)[0] for column in values.reshape(rows, -1).T]
            categories += columns
            for codes in columns:
                encoder.add_categories(name, codes + 1)
    combined = np.unique(np.column_stack(categories), axis=0, return_inverse=True)[1].ravel()
    return Given(names, encoder.matrix()[0].astype(np.float64), combined, np.hstack(amounts))
