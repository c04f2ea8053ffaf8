"""Tests and bounds on frozen predictions. A group, never a row, is the unit of evidence."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from oversight_protocol import Array
from oversight_protocol.scoring import FLOOR

PERMUTATIONS = 1999
STRATUM = 12  # groups
SIZE_RATIO = 1.5  # between the groups of one stratum, if secrets vary within groups
#: Secrets count as constant within groups if they differ there at most this share as often as between strangers.
NEARLY_CONSTANT = 0.05
ROC_POINTS = 51


@dataclass(frozen=True, eq=False)
class Permutations:
    """Hands whole groups' runs of secrets to other groups, forwards or backwards.

    Runs must be equally long to be swapped, so the groups of a stratum are thinned to its shortest. If each group has
    one secret, that loses nothing, since a row that is kept gets the mean evidence of those that it stands for.
    Otherwise the other rows are lost, so a stratum holds only groups of nearly one size.
    """

    s: Array
    #: The rows that are kept, each array shaped (groups, length).
    strata: list[Array]
    #: Each row's weight, for each stratum.
    weights: list[float]
    #: If evidence is averaged, the rows at which its spans begin.
    spans: Array | None

    @classmethod
    def of(cls, groups: Array, s: Array, alike: Array | None = None) -> "Permutations":
        """Each group's rows must lie side by side. With `alike`, a code for each row, swaps keep to one code."""
        starts = np.flatnonzero(np.r_[True, np.diff(groups) != 0])
        sizes, codes = np.diff(starts, append=len(groups)), np.zeros(len(starts), int)
        if alike is not None:
            lowest = np.minimum.reduceat(alike, starts)
            codes = np.where(lowest == np.maximum.reduceat(alike, starts), lowest, -1)
        order, constant, strata = np.lexsort((sizes, codes)), _nearly_constant(s, sizes), []
        for members in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
            for part in np.split(members, (_cuts_by_count if constant else _cuts_by_ratio)(sizes[members])):
                length = sizes[part].min()
                strata.append(starts[part, None] + np.arange(length) * sizes[part, None] // length)
        averaged = constant and sum(rows.size for rows in strata) < len(s)
        spans = np.sort(np.concatenate([rows.ravel() for rows in strata])) if averaged else None
        strata = [rows for rows in strata if rows.size > 1]
        # Rows of one group say less than as many separate rows would, and more than one. The longest groups have few
        # others to swap with, so they must not outweigh the rest.
        longest = np.sort(sizes)[-min(len(sizes), STRATUM // 2)]
        return cls(s, strata, [min(rows.shape[1], longest) ** 0.5 / rows.shape[1] for rows in strata], spans)

    @property
    def rows_used(self) -> int:
        """The number of rows whose evidence counts in the test."""
        lengths = np.ones(len(self.s), int)
        if self.spans is not None:
            lengths[self.spans] = np.diff(self.spans, append=len(self.s))
        return int(sum(lengths[rows].sum() for rows in self.strata))

    def deviations(self, evidence: Array, rng: np.random.Generator, count: int = PERMUTATIONS) -> Array:
        """For each probe, in standard deviations, the evidence that it gave to the true secrets (first row) and to
        permuted ones. `evidence` is shaped (probes, rows, classes).
        """
        classes = evidence.shape[2]
        if self.spans is not None:
            evidence, lengths = evidence.astype(np.float32), np.diff(self.spans, append=len(self.s))
            evidence[:, self.spans] = np.add.reduceat(evidence, self.spans, axis=1, dtype=np.float64) / lengths[:, None]
        cells = np.ascontiguousarray(evidence.reshape(len(evidence), -1).T, np.float32)
        totals = np.zeros((count + 1, len(evidence)))
        for rows, weight in zip(self.strata, self.weights, strict=True):
            weights, done = np.full(rows.size, weight, np.float32), 0
            for secrets in _arrangements(self.s[rows], rng, count + 1):
                totals[done : done + len(secrets)] += weights @ cells.take(rows.ravel() * classes + secrets, axis=0)
                done += len(secrets)
        totals -= totals.mean(axis=0)
        spread, rounding = totals.std(axis=0), 1e-5 * np.abs(cells).sum(axis=0, dtype=np.float64) / classes
        return np.divide(totals, spread, out=np.zeros_like(totals), where=spread > rounding + 1e-12)


def _nearly_constant(s: Array, sizes: Array) -> bool:
    """Whether the rows of a group nearly always share their secret. The groups lie side by side, with these sizes."""
    groups = np.repeat(np.arange(len(sizes)), sizes)
    cells, counts = np.unique(groups * (s.max() + 1) + s, return_counts=True)
    differing = len(s) - np.sum(counts**2 / sizes[cells // (s.max() + 1)])
    among_strangers = (len(s) - len(sizes)) * (1 - np.square(np.bincount(s) / len(s)).sum())
    return bool(differing <= NEARLY_CONSTANT * among_strangers)


def _cuts_by_count(sizes: Array) -> list[int]:
    """Cut ascending sizes into strata of at least `STRATUM` groups, without parting equal ones."""
    cuts = [0]
    for cut in np.flatnonzero(np.diff(sizes)) + 1:
        if cut - cuts[-1] >= STRATUM and len(sizes) - cut >= STRATUM:
            cuts.append(int(cut))
    return cuts[1:]


def _cuts_by_ratio(sizes: Array) -> list[int]:
    """Cut ascending sizes into strata of nearly equal groups. A group that has no near equal joins the next smaller."""
    cuts = [len(sizes)]
    while cuts[-1] > 1:
        end = cuts[-1]
        nearly_equal = np.searchsorted(sizes, sizes[end - 1] / SIZE_RATIO, side="right")
        enough, pair = np.searchsorted(sizes, sizes[[max(0, end - STRATUM), end - 2]])
        cuts.append(int(min(pair, max(nearly_equal, enough))))
    return [cut for cut in cuts[:0:-1] if cut]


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
