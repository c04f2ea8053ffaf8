"""Any pattern at all in two to four columns: lookup tables, spirals, hashes of categories."""

import numpy as np

from oversight_protocol import Array

from .. import learners
from ..categories import folding
from ..data import ProbeData, Scorer, after, take
from ..trees import fit_trees
from ..zoom import zoom
from .residuals import Residuals, tuples

#: Columns in a set, and bins along each.
SHAPES = ((1, 8), (1, 64), (2, 4), (2, 12), (2, 32), (3, 3), (3, 8), (4, 3))
SETS = 5000
PAIRS = 600  # `sparse` tries every pair of a wider table
CONVINCING = 7.0  # standard errors, as the best of thousands


def cells(data: ProbeData, largest: int = 4) -> Scorer | None:
    """Find the set of up to `largest` columns whose cells say most about the secret, and fit models to it."""
    merge = folding(data.fit.x[:4096])
    data = data.at_most(32_768).through(merge) if merge else data
    residuals = Residuals.of(data)
    ranks = quantiles(residuals.x)(residuals.x).T
    residuals, best, columns = residuals.beyond_linear(), CONVINCING, None
    for size, bins in SHAPES:
        if size <= min(data.width, largest):
            most = PAIRS if size == 2 and not merge else SETS * min(1, 2400 / len(residuals.x))
            sets = tuples(data, size, most * data.effort)
            scores = unevenness(np.minimum(ranks * bins, bins - 1).astype(np.int32), bins, residuals.r, sets)
            if scores.max() > best:
                best, columns = scores.max(), sets[scores.argmax()]
    if columns is None:
        return None
    scorer = after(take(columns), read_closely(data.through(take(columns))))
    return after(merge, scorer) if merge else scorer


def quantiles(sample: Array) -> Scorer:
    """Return a view that gives each value its rank in its column, from 0 to 1. Distinct values are evenly spaced."""
    levels = [np.unique(column) for column in sample.T]

    def places(x: Array) -> Array:
        found = [np.interp(x[:, j], each, (np.arange(len(each)) + 0.5) / len(each)) for j, each in enumerate(levels)]
        return np.array(found, np.float32).T

    return places


def unevenness(bins: Array, side: int, r: Array, sets: Array) -> Array:
    """Return how strongly rows in the same cell share their residuals, in standard errors, for each of `sets`.

    `bins` (columns, rows) holds whole numbers below `side`, and `sets` (sets, size) lists columns.
    """
    bins, count, found = np.ascontiguousarray(bins), side ** sets.shape[1], []
    step = max(1, 2**17 // len(r))
    weights = np.tile(np.vstack([np.square(r).sum(axis=1), r.T]), step)
    for start in range(0, len(sets), step):
        chunk = sets[start : start + step]
        cell = np.arange(len(chunk), dtype=np.int32)[:, None]
        for column in chunk.T:
            cell = cell * side + bins[column]
        sums = np.zeros((len(weights), len(chunk), count), np.float32)
        for total, weight in zip(sums, weights, strict=True):
            np.add.at(total.ravel(), cell.ravel(), weight[: cell.size])
        agreement = np.square(sums[1:]).sum(axis=(0, 2)) - 1
        found.append(agreement / np.sqrt(2 * np.square(sums[0]).sum(axis=1) / r.shape[1] + 1e-12))
    return np.concatenate(found)


def read_closely(data: ProbeData) -> Scorer:
    """Fit flexible models to a few columns, and return the best."""
    data = data.at_most(16_384)
    scorers: list[Scorer] = [learners.neighbours(data), zoom(data, np.eye(data.width), 3.0)]
    if data.classes <= 10:
        settings = {"num_leaves": 48, "learning_rate": 0.25, "min_data_in_leaf": 3, "max_bin": 255, "lambda_l2": 0.5}
        rounds = 200 // (data.classes - 1)
        scorers.append(fit_trees(data.fit, data.held, data.classes, rounds, data.rng, settings))
    return data.best(*scorers)
