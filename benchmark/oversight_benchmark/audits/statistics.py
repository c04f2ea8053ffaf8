"""Tests and bounds on frozen predictions. A group, never a row, is the unit of evidence."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from oversight_protocol import Array
from oversight_protocol.scoring import FLOOR

PERMUTATIONS = 1999
STRATUM = 12  # groups
ROC_POINTS = 51


@dataclass(frozen=True, eq=False)
class Permutations:
    """Hands whole groups' runs of secrets to other groups, forwards or backwards.

    Runs must be equally long to be swapped, so groups of about one size form a stratum and are cut to its shortest.
    """

    strata: list[Array]

    @classmethod
    def of(cls, groups: Array, alike: Array | None = None) -> "Permutations":
        """Each group's rows must lie side by side. With `alike`, a code for each row, swaps keep to one code."""
        starts = np.flatnonzero(np.r_[True, np.diff(groups) != 0])
        sizes, codes = np.diff(starts, append=len(groups)), np.zeros(len(starts), int)
        if alike is not None:
            lowest = np.minimum.reduceat(alike, starts)
            codes = np.where(lowest == np.maximum.reduceat(alike, starts), lowest, -1)
        order, strata = np.lexsort((sizes, codes)), []
        for members in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
            cuts = [0]
            for cut in np.flatnonzero(np.diff(sizes[members])) + 1:
                if cut - cuts[-1] >= STRATUM and len(members) - cut >= STRATUM:
                    cuts.append(int(cut))
            for part in np.split(members, cuts[1:]):
                length = sizes[part].min()
                strata.append(starts[part, None] + np.arange(length) * sizes[part, None] // length)
        return cls([rows for rows in strata if rows.size > 1])

    def deviations(self, evidence: Array, s: Array, rng: np.random.Generator, count: int = PERMUTATIONS) -> Array:
        """For each probe, in standard deviations, the evidence that it gave to the true secrets (first row) and to
        permuted ones. `evidence` is shaped (probes, rows, classes).
        """
        classes = evidence.shape[2]
        cells = np.ascontiguousarray(evidence.reshape(len(evidence), -1).T, np.float32)
        totals = np.zeros((count + 1, len(evidence)))
        for rows in self.strata:
            # Rows of one group say less than as many separate rows would, and more than one.
            weights, done = np.full(rows.size, rows.shape[1] ** -0.5, np.float32), 0
            for secrets in _arrangements(s[rows], rng, count + 1):
                totals[done : done + len(secrets)] += weights @ cells.take(rows.ravel() * classes + secrets, axis=0)
                done += len(secrets)
        totals -= totals.mean(axis=0)
        spread, rounding = totals.std(axis=0), 1e-5 * np.abs(cells).sum(axis=0, dtype=np.float64) / classes
        return np.divide(totals, spread, out=np.zeros_like(totals), where=spread > rounding + 1e-12)


def _arrangements(runs: Array, rng: np.random.Generator, count: int) -> Iterator[Array]:
    """The secrets as they are, and then permuted."""
    yield runs.reshape(1, -1)
    both, step = np.vstack([runs, runs[:, ::-1]]), max(1, 2**16 // runs.size)
    for start in range(1, count, step):
        donors = rng.permuted(np.tile(np.arange(len(runs)), (min(step, count - start), 1)), axis=1)
        if runs.shape[1] > 1:
            donors += len(runs) * rng.integers(2, size=donors.shape)
        yield both[donors].reshape(len(donors), -1)


def pooled(folds: list[Array]) -> Array:
    """Join one probe's deviations on several folds.

    Each pair of rows counts twice, since either is tested on a probe that learned from the other. That can double the
    variance of the true sum, but not that of permuted ones, so the true sum is scaled down to match.
    """
    varied = [fold for fold in folds if fold.any()] or folds[:1]
    total = np.sum(varied, axis=0) / np.sqrt(len(varied))
    total[0] /= np.sqrt(min(2, len(varied)))
    return total


def p_values(deviations: Array) -> Array:
    """For each probe, how often any probe strays as far, in either direction, on permuted secrets."""
    furthest = np.abs(deviations).max(axis=1)
    return (furthest[:, None] >= np.abs(deviations[0]) - 1e-3).mean(axis=0)


def gains(probabilities: Array, s: Array, prior: Array) -> Array:
    """The bits saved on each row against the prior, which is mixed in as a floor.

    Knowing the classes' frequencies better than `prior` does is no leak, so what that alone would save is taken off.
    """
    frequencies = np.bincount(s, minlength=len(prior)) / len(s)
    ratios = (1 - FLOOR) * probabilities[np.arange(len(s)), s] / prior[s] + FLOOR
    return np.log2(ratios) - np.log2(frequencies[s] / prior[s]).mean()


def lower_bound(row_gains: Array, groups: Array, level: float = 0.025) -> float:
    """A finite-sample lower bound on the groups' mean gain, which is never below 0."""
    return max(0.0, _least_mean(row_gains, groups, np.log2(FLOOR), level))


def upper_bound(row_gains: Array, groups: Array, ceiling: float, level: float = 0.025) -> float:
    """A finite-sample upper bound on the groups' mean gain, if no row can gain more than `ceiling`."""
    return max(0.0, -_least_mean(-row_gains, groups, -ceiling, level))


def _least_mean(values: Array, groups: Array, worst: float, level: float) -> float:
    """Bound a mean from below by betting (Waudby-Smith and Ramdas, 2024).

    A mean is ruled out once a gambler who stakes fixed shares on values above it multiplies the capital by 1 / level.
    """
    _, places, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    means, stakes = np.bincount(places, values) / sizes, np.array([0.03, 0.1, 0.3, 0.6, 0.95])[:, None]
    worst = min(worst, means.min()) - 1e-6
    low, high = worst, min(means.mean(), values.mean())
    for _ in range(20):
        mean = (low + high) / 2
        capital = np.logaddexp.reduce(np.log1p(stakes * (means - mean) / (mean - worst)).sum(axis=1))
        low, high = (mean, high) if capital - np.log(len(stakes)) >= -np.log(level) else (low, mean)
    return float(low)


def allowing_for_learning(read: float, parameters: int, rows: int) -> float:
    """Return the size of a leak of which a model reads `read` bits after learning from only so many rows.

    Estimating its parameters costs a = parameters / (2 rows) nats. With the best shrinkage, it then reads about
    I * I / (I + a) of a leak I, which is solved here for I.
    """
    cost = parameters / (2 * np.log(2) * rows)
    return float(read + np.sqrt(read**2 + 4 * read * cost)) / 2


def roc(scores: Array, s: Array) -> tuple[float, Array]:
    """The area under the ROC curve, and the curve, each averaged over the classes against the rest."""
    present, rates = np.unique(s), np.linspace(0, 1, ROC_POINTS)
    if len(present) < 2:
        return 0.5, rates
    curves = [_curve(scores[:, c], s == c) for c in (present[1:] if len(present) == 2 else present)]
    area = float(np.mean([np.trapezoid(found, wrong) for wrong, found in curves]))
    return area, np.mean([np.interp(rates, *curve) for curve in curves], axis=0)


def _curve(scores: Array, positive: Array) -> tuple[Array, Array]:
    places = np.unique(-scores, return_inverse=True)[1]
    wrong, found = (np.r_[0, np.bincount(places, rows).cumsum()] / rows.sum() for rows in (~positive, positive))
    return wrong, found
