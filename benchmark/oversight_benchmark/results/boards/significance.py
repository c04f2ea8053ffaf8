"""Who significantly beats whom, and the ranks that follow."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from oversight_protocol import Array

from ..intervals import t_quantile

ROUNDING = 1e-12


def rank(scores: Sequence[Sequence[float]]) -> list[tuple[int, int]]:
    """Return (index, rank) for each entry from the top down, given the entries' scores seed by seed.

    Entries go in the order of their means, but none stands above, or shares a rank with, one that beats it.
    """
    beats = beating(scores)
    waiting, beaten_by = sorted(range(len(scores)), key=lambda entry: -fmean(scores[entry])), beats.sum(axis=0)
    ranks: list[tuple[int, int]] = []
    tied: list[int] = []
    while waiting:
        # Entries with different numbers of seeds can beat each other in a circle. The mean then decides.
        entry = next((entry for entry in waiting if not beaten_by[entry]), waiting[0])
        waiting.remove(entry)
        beaten_by -= beats[entry]
        tied = [entry] if (beats[tied, entry] | beats[entry, tied]).any() else [*tied, entry]
        ranks.append((entry, len(ranks) + 2 - len(tied)))
    return ranks


def beating(scores: Sequence[Sequence[float]]) -> Array:
    """Return a square matrix that says whether each row's entry significantly beats each column's."""
    counts = np.array([len(each) for each in scores], int)
    beats, shared = np.zeros((len(scores), len(scores)), bool), np.minimum.outer(counts, counts)
    for count in set(counts.tolist()):
        among = np.flatnonzero(counts >= count)
        entries, pairs = [scores[entry] for entry in among.tolist()], np.ix_(among, among)
        beats[pairs] |= (_paired(entries, count) if count > 1 else _after_one_seed(entries)) & (shared[pairs] == count)
    return beats


def _paired(scores: Sequence[Sequence[float]], count: int) -> Array:
    """Return who beats whom by a paired t-test on the first `count` seeds."""
    table = np.array([each[:count] for each in scores])
    means, covariance = table.mean(axis=1), np.atleast_2d(np.cov(table))
    variance = np.maximum(np.add.outer(covariance.diagonal(), covariance.diagonal()) - 2 * covariance, 0)
    return np.subtract.outer(means, means) > t_quantile(count) * np.sqrt(variance / count) + ROUNDING


def _after_one_seed(scores: Sequence[Sequence[float]]) -> Array:
    """Judge entries that have only one seed: by the other entry's spread or, if it has none either, by the mean."""
    means = np.array([fmean(each) for each in scores])
    reach = np.array([_prediction_reach(each) if len(each) > 1 else 0 for each in scores])
    return np.subtract.outer(means, means) > np.add.outer(reach, reach) + ROUNDING


def _prediction_reach(samples: Sequence[float]) -> float:
    """Return the distance from their mean within which one more such sample falls 95% of the time."""
    return t_quantile(len(samples)) * float(np.std(samples, ddof=1)) * (1 + 1 / len(samples)) ** 0.5
