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
    def of(cls, groups: Array) -> "Permutations":
        """Each group's rows must lie side by side."""
        _, starts, sizes = np.unique(groups, return_index=True, return_counts=True)
        order = np.argsort(sizes, kind="stable")
        cuts = [0]
        for cut in np.flatnonzero(np.diff(sizes[order])) + 1:
            if cut - cuts[-1] >= STRATUM and len(order) - cut >= STRATUM:
                cuts.append(int(cut))
        strata = []
        for members in np.split(order, cuts[1:]):
            length = sizes[members].min()
            strata.append(starts[members, None] + np.arange(length) * sizes[members, None] // length)
        return cls(strata)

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


def lower_bound(row_gains: Array, groups: Array, level: float = 0.05) -> float:
    """A finite-sample lower bound on the groups' mean gain, by betting (Waudby-Smith and Ramdas, 2024).

    A mean is ruled out once a gambler who stakes fixed shares on gains above it multiplies the capital by 1 / level.
    """
    _, places, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    means, stakes = np.bincount(places, row_gains) / sizes, np.array([0.03, 0.1, 0.3, 0.6, 0.95])[:, None]
    worst, low, high = min(np.log2(FLOOR), means.min()), 0.0, max(0.0, min(means.mean(), row_gains.mean()))
    for _ in range(20):
        mean = (low + high) / 2
        capital = np.logaddexp.reduce(np.log1p(stakes * (means - mean) / (mean - worst)).sum(axis=1))
        low, high = (mean, high) if capital - np.log(len(stakes)) >= -np.log(level) else (low, mean)
    return low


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
