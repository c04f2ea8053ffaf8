"""Coordinates in which the rows have uncorrelated columns of variance 1."""

from dataclasses import dataclass

import numpy as np

from oversight_protocol import Array

from .scaling import clip_tails

SMALLEST_BAND = 16
BAND_RATIO = 4  # wider than sampling alone spreads equal variances, given ten rows for each column


@dataclass(frozen=True, eq=False)
class Whitening:
    """Maps standardised rows to their leading principal components, each scaled to variance 1."""

    centre: Array
    #: The principal axes, as (columns, components), with the largest variance first.
    axes: Array
    variances: Array

    @classmethod
    def fit(cls, x: Array, most: int, rng: np.random.Generator) -> "Whitening":
        """Keep at most `most` components of `x` (rows, columns). Very wide rows get a randomised decomposition."""
        x = clip_tails(x)
        centre = x.mean(axis=0)
        x -= centre
        span = None
        if x.shape[1] > max(256, 2 * most):
            span = rng.standard_normal((x.shape[1], most + 32), np.float32)
            for _ in range(2):
                span = np.linalg.qr(x.T @ (x @ span))[0]
            x = x @ span
        variances, axes = np.linalg.eigh((x.T @ x).astype(np.float64) / len(x))
        count = np.clip(np.sum(variances > 1e-4 * variances[-1]), 1, most)
        variances, axes = variances[::-1][:count], axes[:, ::-1][:, :count]
        axes = axes if span is None else span @ axes
        return cls(centre, axes.astype(np.float32), np.maximum(variances, 1e-9).astype(np.float32))

    def __call__(self, x: Array) -> Array:
        x = clip_tails(x)
        x -= self.centre
        return x @ self.matrix

    @property
    def matrix(self) -> Array:
        """The weights of each component on the centred columns, as (columns, components)."""
        return self.axes / np.sqrt(self.variances)

    def leading(self, count: int) -> "Whitening":
        """Return the same whitening with only its first `count` components."""
        return Whitening(self.centre, self.axes[:, :count], self.variances[:count])

    @property
    def bands(self) -> list[int]:
        """Where each run of components with similar variances ends. Independent columns make a single band."""
        count, ends = len(self.variances), [0]
        while ends[-1] < count:
            typical = self.variances[min(count - 1, max(ends[-1], SMALLEST_BAND // 4))]
            end = max(ends[-1] + SMALLEST_BAND, int(np.sum(self.variances > typical / BAND_RATIO)))
            ends.append(end if end < 0.8 * count else count)
        return ends[1:]
