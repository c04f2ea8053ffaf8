"""What the searches correlate their candidates with, and how they choose columns."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, combinations

import numpy as np

from oversight_protocol import Array, calibrate

from ..data import SAMPLED_ROWS, ProbeData, Scorer
from ..scaling import clip_tails

CONTRASTS = 3
SEARCHED_ROWS = 4096
WIDEST = 16
WORTH_SAMPLING = 0.5  # of all sets; a smaller sample would more often miss the code than hold it
CONFIRMED = 3.3  # standard errors on the held rows


@dataclass(frozen=True, eq=False)
class Residuals:
    """Rows, with a few contrasts of what is still unexplained in each row's secret.

    The squares of `r` (rows, contrasts) sum to 1. So a candidate's power, which is the sum of its squared correlations
    with the contrasts, is about 1 by chance.
    """

    x: Array
    r: Array
    held_x: Array
    held_r: Array

    @classmethod
    def of(cls, data: ProbeData, scorer: Scorer | None = None, rows: int = SEARCHED_ROWS) -> "Residuals":
        """Return what `scorer`, or else `data.known`, leaves unexplained in a sample of about `rows` rows."""
        data = data.at_most(min(8 * rows, SAMPLED_ROWS))
        fit, held, classes = data.fit, data.held, data.classes
        mixing = data.rng.normal(size=(classes, min(classes - 1, CONTRASTS)))
        contrasts = np.linalg.qr(np.column_stack([np.sqrt(data.prior), mixing]))[0][:, 1:]
        contrasts /= np.sqrt(np.maximum(data.prior, 0.1 / classes))[:, None]
        r, held_r = contrasts[fit.s], contrasts[held.s]
        known = data.known
        if scorer:
            calibration = calibrate(scorer(held.x), held.s, data.prior)
            known = calibration(scorer(fit.x)), calibration(scorer(held.x))
        if known:
            r, held_r = r - known[0][: len(r)] @ contrasts, held_r - known[1][: len(held_r)] @ contrasts
        r, held_r = r - r.mean(axis=0), held_r - held_r.mean(axis=0)
        # Rows of a large class, and rows already explained, say little: sample them less, and weigh them more.
        sizes = np.linalg.norm(r, axis=1) + 1e-9
        chances = np.minimum(1, sizes * min(rows, 2 * sizes.sum() ** 2 / (sizes @ sizes)) / sizes.sum())
        kept = np.flatnonzero(data.rng.random(len(r)) < chances)
        kept = kept if len(kept) > 1 else np.arange(len(r))
        return cls(fit.x[kept], _unit(r[kept] / chances[kept, None]), held.x, _unit(held_r))

    def beyond_linear(self) -> "Residuals":
        """Return the residuals without their linear trend, which another probe reads and which masks slow waves."""
        if self.x.shape[1] > min(256, len(self.x) / 10):
            return self
        x = clip_tails(self.x - self.x.mean(axis=0))
        grads = np.linalg.solve((x.T @ x).astype(np.float64) + np.eye(x.shape[1]), x.T @ self.r)
        scale = math.sqrt(len(self.r) / len(self.held_r))
        held_r = self.held_r - scale * clip_tails(self.held_x) @ grads
        return Residuals(self.x, _unit(self.r - x @ grads), self.held_x, _unit(held_r))

    def confirmation(self, features: Callable[[Array], Array]) -> Array:
        """Return how strongly the held rows repeat each real or complex feature's correlation, in standard errors."""
        fitted, held = features(self.x).T @ self.r, features(self.held_x)
        terms = ((held - held.mean(axis=0)) * (self.held_r @ fitted.conj().T)).real
        return terms.sum(axis=0) / np.sqrt(np.square(terms).sum(axis=0) + 1e-12)


def _unit(r: Array) -> Array:
    r = r - r.mean(axis=0)
    return (r / (np.linalg.norm(r) + 1e-12)).astype(np.float32)


def affordable_columns(size: int, sets: float) -> int:
    """Return the most columns that have no more than `sets` subsets of this size, but at least `size`."""
    count = max(size, int((sets * math.factorial(size)) ** (1 / size)))
    while math.comb(count + 1, size) <= sets:
        count += 1
    return count


def covered_columns(data: ProbeData, size: int, most: float, widest: int = WIDEST) -> Array:
    """Return the columns whose sets of `size` a search should try, given time for `most` sets.

    If that is not all of them, the widest come first and the rest are random. If it is too few of the sets to be worth
    the time, only the `widest` columns are tried.
    """
    count = min(data.width, affordable_columns(size, most))
    if math.comb(count, size) < WORTH_SAMPLING * math.comb(data.width, size):
        count = min(count, widest)
    sure = max(count // 2, min(count, widest))
    return np.r_[data.widest[:sure], data.rng.permutation(data.widest[sure:])][:count]


def tuples(data: ProbeData, size: int, most: float) -> Array:
    """Return every set of `size` of the covered columns, as (sets, size)."""
    columns = covered_columns(data, size, most).tolist()
    return np.fromiter(chain.from_iterable(combinations(columns, size)), int).reshape(-1, size)


def top(values: Array, count: int) -> Array:
    """Return the indices of the `count` largest values, largest first."""
    if len(values) <= 64 * count:
        places = np.arange(len(values))
    else:  # the largest of each of `count` runs give a floor that few values reach
        floor = values[: len(values) // count * count].reshape(count, -1).max(axis=1).min()
        places = np.flatnonzero(~(values < floor))
    return places[np.argsort(-values[places], kind="stable")[:count]]
