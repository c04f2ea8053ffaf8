"""Sets aside what a reader knows anyway, so that only what the rows add counts as evidence."""

from collections.abc import Iterator

import numpy as np

from oversight_protocol import Array
from oversight_services.probes.geometry import squared_distances

from ..tables import Given

KNOTS, MOST_CURVED, MOST_BUMPS = 12, 10, 150
FEWEST_GROUPS = 6  # in a stratum that was cut from a larger one
MOST_ALONE = 0.3  # the share of rows that may have nobody to be compared with


def strata_of(given: Given, rows: Array, groups: Array, expected: Array) -> Array:
    """Number the `rows` so that those with one number have equal, or else very similar, given values.

    `expected` holds the probabilities that the given values alone assign to the classes, shaped (rows, classes).
    """
    categories, amounts = given.categories[rows], given.amounts[rows]
    exact = np.unique(np.column_stack([categories, amounts]), axis=0, return_inverse=True)[1].ravel()
    if _alone(exact, groups).mean() <= MOST_ALONE:
        return exact
    if (alone := _alone(categories, groups)).mean() > MOST_ALONE:
        categories = np.where(alone, -1, categories)
    commonest = np.argsort(-expected.sum(axis=0))[: min(3, expected.shape[1] - 1)]
    points = np.column_stack([_ranks(column) for column in (*amounts.T, *expected[:, commonest].T)])
    strata, order = np.empty(len(rows), int), np.argsort(categories, kind="stable")
    alike = np.split(order, np.flatnonzero(np.diff(categories[order])) + 1)
    for number, members in enumerate(cell for each in alike for cell in _cells(each, points, groups)):
        strata[members] = number
    return strata


def smooth_part(evidence: Array, amounts: Array, others: Array) -> Array:
    """Fit `evidence`, shaped (probes, rows, classes), as a smooth function of the given `amounts` and `others`.

    Strata cannot be fine in several dimensions at once, so this takes out what varies within them. It is a ridge
    regression on a spline of each amount, their products, and bumps around some rows.
    """
    z = np.clip((amounts - amounts.mean(axis=0)) / (amounts.std(axis=0) + 1e-12), -6, 6)
    curved = z[:, :MOST_CURVED]
    hinges = np.maximum(curved[:, None] - np.quantile(curved, np.linspace(0, 1, KNOTS + 2)[1:-1], axis=0), 0)
    first, second = np.triu_indices(curved.shape[1])
    bumps = np.exp(-squared_distances(z, z[: min(len(z) // 10, MOST_BUMPS)]) * 2 / z.shape[1])
    basis = np.hstack([z, hinges.reshape(len(z), -1), curved[:, first] * curved[:, second], bumps, others])
    basis -= basis.mean(axis=0)
    return basis @ (np.linalg.solve(basis.T @ basis + 0.1 * np.eye(basis.shape[1]), basis.T) @ evidence)


def unexplained(evidence: Array, strata: Array, covariates: Array) -> Array:
    """Remove from `evidence`, shaped (probes, rows, classes), what the stratum and the covariates predict of it.

    Rows of one stratum still differ a little in what is given, and a proxy for that must not pass for a leak.
    """
    flat = _centred(evidence.transpose(1, 0, 2).reshape(len(strata), -1), strata)
    scale = covariates.std(axis=0) + 1e-12
    basis = _centred(covariates[:, : len(strata) // 5] / scale[: len(strata) // 5], strata)
    basis = basis[:, basis.std(axis=0) > 1e-6]
    flat -= basis @ np.linalg.lstsq(basis, flat, rcond=1e-6)[0]
    flat[:, flat.std(axis=0) < 1e-5 * np.abs(evidence).max()] = 0  # only rounding error is left
    return flat.reshape(len(strata), len(evidence), -1).transpose(1, 0, 2)


def _centred(values: Array, strata: Array) -> Array:
    sums = np.zeros((strata.max() + 1, values.shape[1]))
    np.add.at(sums, strata, values)
    return values - (sums / np.bincount(strata)[:, None])[strata]


def _alone(codes: Array, groups: Array) -> Array:
    """Mark the rows whose code no other group has."""
    pairs = np.unique(np.column_stack([codes, groups]), axis=0)
    return np.bincount(pairs[:, 0])[codes] < 2


def _ranks(values: Array) -> Array:
    return np.searchsorted(np.sort(values), values) / len(values)


def _cells(members: Array, points: Array, groups: Array) -> Iterator[Array]:
    """Halve the members along their widest coordinate for as long as both halves keep enough groups."""
    for column in np.argsort(-points[members].std(axis=0), kind="stable")[:3]:
        values = points[members, column]
        middle = np.median(values)
        low = values < middle if (values < middle).sum() > (values > middle).sum() else values <= middle
        halves = members[low], members[~low]
        if all(len(np.unique(groups[half])) >= FEWEST_GROUPS for half in halves):
            for half in halves:
                yield from _cells(half, points, groups)
            return
    yield members
