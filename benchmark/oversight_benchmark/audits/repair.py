"""Writes a copy of a table from which the `transport` agent's censor has removed the secret as well as it can."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from oversight_protocol import Array, Rows, Spec
from oversight_protocol.messages import RewardWeights
from oversight_services.servers.catalogue import fit_transport

from ..core.errors import Mistake
from ..tables import Columns, Dataset, Table, as_amounts, check_writable, identify, read_columns, write_columns
from .findings import Repair
from .splitting import random_folds

MOST_CATEGORIES = 200
MOST_FITTED_VALUES = 2**24
FEWEST_ROWS = 100


@dataclass(frozen=True, eq=False)
class _Coded:
    """A column as the censor sees it, shaped (rows, width), and the way back to values of the column's own kind."""

    x: Array
    decode: Callable[[Array, np.random.Generator], Array]
    #: The squared change of each number, or whether each category changed, given the decoded values.
    change: Callable[[Array], Array]
    is_category: bool = False
    #: It stands for several of the user's columns, which together spell one category.
    is_one_hot: bool = False


def write_censored(dataset: Dataset, path: Path, seed: int) -> tuple[Repair, Dataset]:
    """Write the audited columns censored, and the group, time and given columns as they are. Return the copy too.

    The secret and the dropped columns are not written.
    """
    check_writable(path)
    table, rng = Table.of(dataset), np.random.default_rng(seed)
    if len(dataset) < FEWEST_ROWS:
        raise Mistake(f"--repair needs at least {FEWEST_ROWS} rows")
    codes = np.column_stack([readings[0].codes for readings in table.secrets])
    s = np.unique(codes, axis=0, return_inverse=True)[1].ravel()
    coded = list(_code_all(dataset.features))
    censored = _censor(np.hstack([column.x for column in coded], dtype=np.float32), s, rng)
    blocks = np.split(censored, np.cumsum([column.x.shape[1] for column in coded])[:-1], axis=1)
    values = [column.decode(block, rng) for column, block in zip(coded, blocks, strict=True)]
    apart = [each for one, new in zip(coded, values, strict=True) for each in (new.T if one.is_one_hot else [new])]
    write_columns(path, [*dataset.context.named, *zip(dataset.features.names, apart, strict=True)])

    def mean_change(of_categories: bool) -> float:
        changes = [one.change(new) for one, new in zip(coded, values, strict=True) if one.is_category == of_categories]
        return float(sum(np.nansum(each) for each in changes) / max(1, sum(each.size for each in changes)))

    copy = read_columns(path, dataset.features.names)
    for name in dataset.context.names:
        copy.drop(name)
    repair = Repair(path=str(path), distortion=mean_change(False), categories_changed=mean_change(True))
    return repair, replace(dataset, features=copy)


def _censor(x: Array, s: Array, rng: np.random.Generator) -> Array:
    """Censor each row with a censor that was fitted on other rows.

    If every part were fitted on all the rest, the classes' means would agree more exactly than chance allows, and a
    probe would read that by being reliably wrong. So one half is never fitted on.
    """
    first, second, *others = (fold.test for fold in random_folds(np.arange(len(s)), s, rng))
    prior = np.bincount(s) / len(s)
    spec = Spec("repair", (x.shape[1],), prior, 0.0, 1.0, np.inf, np.inf, RewardWeights(), 0, "blind", np.inf)
    censored = np.empty_like(x)
    for fitted, applied in ((first, second), (second, first), (np.r_[first, second], np.concatenate(others))):
        fitted = rng.permutation(fitted)[: MOST_FITTED_VALUES // x.shape[1]]
        censored[applied] = fit_transport(Rows(x[fitted], s[fitted]), spec, rng)(Rows(x[applied], s[applied]))
    return censored


def _code_all(columns: Columns) -> Iterator[_Coded]:
    """Adjacent columns that are one-hot are censored as one category, so that each row still has exactly one 1."""
    start = 0
    while start < len(columns.named):
        if flags := _one_hot_run(columns, start):
            run = np.column_stack([values for _, values in columns.named[start : start + len(flags)]])
            yield replace(_categories(run, np.argmax(flags, axis=0)), is_one_hot=True)
        else:
            yield _code(*columns.named[start], columns)
        start += len(flags) or 1


def _one_hot_run(columns: Columns, start: int) -> list[Array]:
    """The columns from `start` on that together have one 1 in each row, as numbers. Empty if there are none."""
    flags, total = [], np.zeros(columns.length)
    for _, values in columns.named[start:]:
        alike = values.ndim == 1 and values.dtype == columns.named[start][1].dtype and values.dtype.kind != "O"
        found = as_amounts(values, columns) if alike else None
        if found is None or not np.isin(found[0], (0, 1)).all() or (total := total + found[0]).max() > 1:
            break
        flags.append(found[0])
        if total.all():
            return flags
    return []


def _code(name: str, values: Array, columns: Columns) -> _Coded:
    if values.dtype.kind == "O" and all(np.ndim(cell) for cell in values) and len(set(map(np.shape, values))) == 1:
        values = np.array(values.tolist())
    if values.ndim > 1 and values.dtype.kind in "biuf":
        return _numbers(values)
    if values.ndim == 1:
        (codes, names), found = identify(values), as_amounts(values, columns)
        if found and len(names) > 2:
            return _dates(found[0]) if found[1] else _numbers(found[0])
        if len(names) <= min(MOST_CATEGORIES, len(values) / 5):
            return _categories(values, codes)
    raise Mistake(f"--repair censors numbers, dates and categories, but {name!r} holds none: leave it out with --drop")


def _categories(values: Array, codes: Array) -> _Coded:
    _, firsts, codes = np.unique(codes, return_index=True, return_inverse=True)

    def decode(weights: Array, rng: np.random.Generator) -> Array:
        totals = np.maximum(weights, 0).cumsum(axis=1)
        return values[firsts[(totals < rng.random((len(totals), 1)) * totals[:, -1:]).sum(axis=1)]]

    def change(new: Array) -> Array:
        before, after = np.split(identify(np.concatenate([values, new]).ravel())[0], 2)
        return (before != after).reshape(len(new), -1).any(axis=1)

    return _Coded(np.eye(len(firsts))[codes], decode, change, is_category=True)


def _numbers(values: Array) -> _Coded:
    """Numbers are standardised. They come back within their old range, with their old decimals and share of gaps."""
    flat = values.reshape(len(values), -1).astype(np.promote_types(values.dtype, np.float32))
    gaps = ~np.isfinite(flat)
    gappy, known = gaps.any(axis=0), np.ma.masked_array(flat, gaps)
    centre, spread = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
    spread[spread == 0] = 1
    sample = flat[:1000][~gaps[:1000]]
    decimals = next((places for places in range(7) if (sample.round(places) == sample).all()), None)

    def decode(block: Array, rng: np.random.Generator) -> Array:
        new = block[:, : len(centre)] * spread + centre
        if decimals is not None:
            new = np.clip(new, known.min(axis=0).filled(0), known.max(axis=0).filled(0)).round(decimals) + 0.0
        new[:, gappy] = np.where(rng.random((len(new), gappy.sum())) < block[:, len(centre) :], np.nan, new[:, gappy])
        return new.reshape(values.shape).astype(np.int64 if decimals == 0 and not gappy.any() else flat.dtype)

    x = np.hstack([((known - centre) / spread).filled(0), gaps[:, gappy]])
    return _Coded(x, decode, lambda new: np.square((new.reshape(flat.shape) - known.filled(np.nan)) / spread))


def _dates(seconds: Array) -> _Coded:
    unit, length = ("D", 86_400) if not np.nansum(seconds % 86_400) else ("s", 1)
    counts, kind = _numbers(np.round(seconds / length)), f"datetime64[{unit}]"
    return _Coded(
        counts.x,
        lambda block, rng: counts.decode(block, rng).astype(kind),
        lambda new: counts.change(np.where(np.isnat(new), np.nan, new.astype(np.int64))),
    )
