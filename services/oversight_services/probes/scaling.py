"""Ways to standardise columns."""

from dataclasses import dataclass

import numpy as np

from oversight_protocol import Array

SAMPLE_VALUES = 2**22
FARTHEST = 1e4


@dataclass(frozen=True, eq=False)
class Scaler:
    """Flattens rows and gives each column mean 0 and variance 1."""

    centre: Array
    spread: Array

    @classmethod
    def fit(cls, x: Array) -> "Scaler":
        x = x.reshape(len(x), -1)
        centre, spread = x.mean(axis=0, dtype=np.float64), x.std(axis=0, dtype=np.float64)
        varies = spread > 1e-7 * np.abs(centre) + 1e-30
        return cls(centre.astype(np.float32), np.where(varies, spread, 1).astype(np.float32))

    def __call__(self, x: Array) -> Array:
        return (x.reshape(len(x), -1) - self.centre) / self.spread


@dataclass(frozen=True, eq=False)
class RobustScaler:
    """Standardises columns by their bulk, so that a sentinel such as 99999999 does not flatten the other values."""

    centre: Array
    spread: Array
    widest: Array

    @classmethod
    def fit(cls, x: Array) -> "RobustScaler":
        sample = x[:: max(1, x.size // SAMPLE_VALUES)].astype(np.float64)
        low, high = np.quantile(np.sort(sample.T), [0.1, 0.9], axis=1)  # sorting first makes it faster
        reach = np.where(high > low, 5 * (high - low), np.inf)
        bulk = np.clip(sample, low - reach, high + reach)
        varies, spread = bulk.max(axis=0) > bulk.min(axis=0), bulk.std(axis=0)
        precision = np.promote_types(x.dtype, np.float32)
        scale = np.where(varies & (spread > 1e-30), spread, 1)
        return cls(bulk.mean(axis=0).astype(precision), scale.astype(precision), np.argsort(-spread, kind="stable"))

    def __call__(self, x: Array) -> Array:
        with np.errstate(over="ignore"):
            scaled = x - self.centre
            scaled /= self.spread
        return np.clip(scaled, -FARTHEST, FARTHEST, out=scaled).astype(np.float32, copy=False)


def clip_tails(x: Array) -> Array:
    """Clip standardised columns at six standard deviations, so that a few far rows do not decide a fit."""
    return np.clip(x, -6, 6)
