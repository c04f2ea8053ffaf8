"""Picks out the few columns of a wide table that the secret depends on, alone, in pairs or in threes."""

import math
from collections.abc import Iterator

import numpy as np

from oversight_protocol import Array

from .interactions import strongest_products
from .residuals import Residuals, affordable_columns, top

BINS = 24
#: A pattern is tested with the cosines of fewer half-turns than each of these, so a coarse one is not diluted.
SCALES = (2, 4, 8, 14, BINS)
PAIR_WORK = 3e7  # pairs times rows
FEWEST_ROWS = 768
TRIPLES = 3e6
MOST_OF_A_KIND = 12
SURPRISE = 4.0  # nats beyond the best that chance is expected to give among so many sets


def screen(residuals: Residuals, order: Array, effort: float, rng: np.random.Generator) -> Array:
    """Return the columns that stand out, most convincing first.

    If `effort` does not pay for all sets of columns, those early in `order` are covered.
    """
    x, r = residuals.x.T[order], residuals.r
    # Ties are broken at random, so that every column's ranks are uniform.
    shuffle = rng.permutation(len(r))
    x, r, ranks = x[:, shuffle], r[shuffle], np.empty(x.shape, np.float32)
    np.put_along_axis(ranks, np.argsort(x, axis=1, kind="stable"), (np.arange(len(r)) + 0.5) / len(r), axis=1)
    bins = (ranks * BINS).astype(np.int32)
    surprises: dict[int, float] = {}
    for sets, surprise in (_singles(bins, r), _pairs(bins, r, effort), _triples(ranks, r, effort)):
        added = 0
        for index in top(surprise, 64):
            if surprise[index] > SURPRISE and added < MOST_OF_A_KIND:
                for column in order[sets[index]].tolist():
                    added += column not in surprises
                    surprises[column] = max(surprises.get(column, 0), surprise[index])
    return np.array(sorted(surprises, key=lambda column: -surprises[column]), int)


def _singles(bins: Array, r: Array) -> tuple[Array, Array]:
    cells = bins + BINS * np.arange(len(bins), dtype=np.int32)[:, None]
    power = sum(np.square(sums.reshape(-1, BINS) @ _COSINES) for sums in _cell_sums(cells, r, BINS * len(bins)))
    energies = np.cumsum(power, axis=1)[:, np.array(SCALES) - 2]
    return np.arange(len(bins))[:, None], _surprise(energies, np.array(SCALES) - 1, r, len(bins))


def _pairs(bins: Array, r: Array, effort: float) -> tuple[Array, Array]:
    """Test each pair's table of residuals for any pattern that is not the sum of one in each column."""
    work = PAIR_WORK * effort / r.shape[1]
    count = min(len(bins), affordable_columns(2, work / FEWEST_ROWS))
    rows = max(FEWEST_ROWS, int(work / math.comb(count, 2)))
    bins, r = bins[:count, :rows], r[:rows]
    cells = bins * BINS + BINS**2 * np.arange(count, dtype=np.int32)[:, None]
    turns = np.arange(1, BINS)
    within = (np.maximum.outer(turns, turns).reshape(-1, 1) < SCALES).astype(np.float32)
    energies = []
    for last in range(1, count):
        tables = np.array(list(_cell_sums(cells[:last] + bins[last], r, last * BINS**2)))
        spectra = _COSINES.T @ (tables.reshape(-1, BINS) @ _COSINES).reshape(-1, BINS, BINS - 1)
        energies.append((np.square(spectra).reshape(r.shape[1], last, -1) @ within).sum(axis=0))
    sets = np.column_stack(np.tril_indices(count, -1))
    return sets, _surprise(np.concatenate(energies), within.sum(axis=0), r, len(sets))


def _triples(ranks: Array, r: Array, effort: float) -> tuple[Array, Array]:
    """Test products of three features. A column's features say whether it is high, and whether it is extreme."""
    count = affordable_columns(3, TRIPLES * effort / r.shape[1])
    high, extreme = np.sin(1.5 * np.float32(np.pi) * (ranks - 0.5)), np.cos(2 * np.float32(np.pi) * ranks)
    features = np.vstack([high, extreme])[:count]
    features /= features[:1024].std(axis=1, keepdims=True).mean()
    sets, powers = strongest_products(features.T, r, 3, FEWEST_ROWS * TRIPLES * effort)
    energies = powers[:, None] * np.square(r).sum()
    return sets % len(ranks), _surprise(energies, np.ones(1), r, math.comb(len(features), 3))


def _cell_sums(cells: Array, r: Array, count: int) -> Iterator[Array]:
    """Yield each contrast's sum in each of `count` cells. `cells` (sets, rows) says where each row falls."""
    for contrast in r.T:
        sums = np.zeros(count, np.float32)
        np.add.at(sums, cells.ravel(), np.tile(contrast, len(cells)))
        yield sums


def _surprise(energies: Array, terms: Array, r: Array, sets: int) -> Array:
    """Return minus the logarithm of each set's p-value, corrected for the number of sets and scales.

    `energies` (sets, scales) are sums of squared correlations, with `terms` for each contrast at each scale.
    """
    from scipy.special import log_ndtr

    freedom = terms * r.shape[1]
    # The cube root of a chi-squared variable is nearly normal (Wilson and Hilferty).
    z = (np.cbrt(energies / (terms * np.square(r).sum())) - 1 + 2 / (9 * freedom)) / np.sqrt(2 / (9 * freedom))
    return -log_ndtr(-z.max(axis=1)) - math.log(sets * len(terms))


#: The cosines of 1 to BINS - 1 half-turns over the bins, as (bins, half-turns), each with variance 1.
_COSINES = np.sqrt(2, dtype=np.float32) * np.cos(
    np.pi / BINS * np.outer(np.arange(BINS) + 0.5, np.arange(1, BINS)), dtype=np.float32
)
