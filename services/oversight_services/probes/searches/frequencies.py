"""Two ways to find frequencies w at which exp(i w.x) correlates with the residuals."""

import math
from dataclasses import dataclass

import numpy as np

from oversight_protocol import Array

from .residuals import Residuals, top

CHUNK_CELLS = 2**17


@dataclass(frozen=True)
class Grid:
    """`side` frequencies along each of a few columns, `spacing` apart. A peak is about 2 wide on a standard column."""

    side: int
    spacing: float

    def peaks(self, x: Array, r: Array, sets: Array, each: int = 1) -> tuple[Array, Array]:
        """Return the powers and the frequencies of the `each` highest points of every set's spectrum, found by FFT."""
        from scipy.fft import rfftn

        side, size = self.side, sets.shape[1]
        columns, sets = np.unique(sets, return_inverse=True)
        places = np.rint(x.T[columns] * (side * self.spacing / math.tau)).astype(np.int32, order="C")
        places -= places // side * side  # numpy divides by a constant far faster than it takes a remainder
        step = max(1, CHUNK_CELLS // max(side**size, len(x)))
        weights, powers, points = np.tile(r.T, step), [], []
        for start in range(0, len(sets), step):
            chunk = sets[start : start + step]
            cell = np.arange(len(chunk), dtype=np.int32)[:, None]
            for axis in range(size):
                cell = cell * side + places[chunk[:, axis]]
            sizes = []
            for weight in weights:
                sums = np.zeros((len(chunk), *[side] * size), np.float32)
                np.add.at(sums.ravel(), cell.ravel(), weight[: cell.size])
                spectrum = rfftn(sums, axes=range(1, size + 1))
                sizes.append(np.abs(spectrum).reshape(len(chunk), -1))
            power = sizes[0] if len(sizes) == 1 else np.sqrt(sum(map(np.square, sizes)))
            best = power.argmax(axis=1)[:, None] if each == 1 else np.array([top(row, each) for row in power])
            powers.append(np.take_along_axis(power, best, 1))
            points.append(best)
        indices = np.stack(np.unravel_index(np.concatenate(points), spectrum.shape[1:]), axis=-1)
        return np.concatenate(powers), self.spacing * ((indices + side // 2) % side - side // 2)

    def search(self, residuals: Residuals, sets: Array, count: int) -> Array:
        """Return the `count` strongest frequencies, as (columns, count). Each is nonzero in only one of `sets`."""
        each = 1 if len(sets) > 8 else 4 * count
        powers, points = self.peaks(residuals.x, residuals.r, sets, each)
        which, rank = np.divmod(top(powers.ravel(), 4 * count), powers.shape[1])
        found = np.zeros((len(which), residuals.x.shape[1]), np.float32)
        np.put_along_axis(found, sets[which], points[which, rank], 1)
        found = distinct(found.T)[:, :count]
        return climb(residuals, found, 3, 0.5, found != 0)[0]


def phasors(phases: Array) -> Array:
    """Return exp(i phases). numpy's real sine and cosine are ten times as fast as its complex exponential."""
    return np.cos(phases) + 1j * np.sin(phases)


def climb(residuals: Residuals, w: Array, steps: int, reach: float, free: Array | float = 1.0) -> tuple[Array, Array]:
    """Move the frequencies `w` (columns, k) uphill. Return them, and their powers before the last step.

    On standard normal columns a peak is Gaussian, so one step along the gradient of its logarithm reaches the top.
    """
    x, r = residuals.x, residuals.r
    moments = np.hstack([r, *(x * contrast[:, None] for contrast in r.T)]).T.copy()
    w, power, contrasts = w.astype(np.float32), np.zeros(w.shape[1], np.float32), r.shape[1]
    for start in range(0, w.shape[1], 48):
        part = slice(start, start + 48)
        for _ in range(steps):
            phases = x @ w[:, part]
            cos, sin = moments @ np.cos(phases), moments @ np.sin(phases, out=phases)
            power[part] = (np.square(cos[:contrasts]) + np.square(sin[:contrasts])).sum(axis=0)
            cos_x, sin_x = (each[contrasts:].reshape(contrasts, x.shape[1], -1) for each in (cos, sin))
            move = (sin[:contrasts, None] * cos_x - cos[:contrasts, None] * sin_x).sum(axis=0) / (power[part] + 1)
            move *= free[:, part] if isinstance(free, np.ndarray) else free
            w[:, part] += move * np.minimum(1, reach / (np.linalg.norm(move, axis=0) + 1e-9))
    return w, power


def scatter(residuals: Residuals, rng: np.random.Generator, starts: int, count: int) -> Array:
    """Climb from `starts` random frequencies, dropping the weaker ones on the way, and return the best `count`."""
    w = rng.normal(size=(residuals.x.shape[1], starts))
    w *= rng.uniform(1.5, 4.5, starts) / np.linalg.norm(w, axis=0)
    for steps, reach, share in ((4, 1.3, 3), (3, 1.0, 3), (5, 0.7, 3), (6, 0.5, 1)):
        w, power = climb(residuals, w, steps, reach)
        w = w[:, top(power, max(count, w.shape[1] // share))]
    return distinct(w)[:, :count]


def distinct(w: Array, known: int = 0) -> Array:
    """Return the frequencies after the first `known`, without any that shares a peak with an earlier one."""
    lengths = np.square(w, dtype=np.float64).sum(axis=0)
    close = lengths[:, None] + lengths - 2 * np.abs(w.T.astype(np.float64) @ w) < 1.7
    kept = list(range(known))
    for index in range(known, w.shape[1]):
        if not close[index, kept].any():
            kept.append(index)
    return w[:, kept[known:]]
