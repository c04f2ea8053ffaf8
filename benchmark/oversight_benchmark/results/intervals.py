"""Means over seeds, with 95% t-intervals. A bootstrap over a few seeds covers far less than it claims."""

import numpy as np
from pydantic import BaseModel

from oversight_protocol import Array


class Estimate(BaseModel, frozen=True):
    """A mean with its interval. With one seed there is no interval."""

    mean: float
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, samples: Array, least: float = -np.inf, most: float = np.inf) -> "Estimate":
        """Estimate the mean of a quantity that lies between `least` and `most`."""
        mean, count = float(np.mean(samples)), len(samples)
        if count < 2:
            return cls(mean=mean)
        reach = t_quantile(count) * np.std(samples, ddof=1) / np.sqrt(count)
        return cls(mean=mean, low=max(mean - reach, min(least, mean)), high=min(mean + reach, max(most, mean)))

    @property
    def is_positive(self) -> bool:
        return self.low is not None and self.low > 0

    def columns(self, name: str) -> dict[str, float | None]:
        return {name: self.mean, f"{name}_low": self.low, f"{name}_high": self.high}

    def __str__(self) -> str:
        if self.low is None or self.high is None:
            return f"{self.mean:.3f}"
        above, below = self.high - self.mean, self.mean - self.low
        if abs(above - below) < 0.0015:  # rounding its ends, as a hosted board does, can make this difference
            return f"{self.mean:.3f} ± {max(above, below):.3f}"
        return f"{self.mean:.3f} +{above:.3f} -{below:.3f}"


def t_quantile(count: int) -> float:
    """Return how many standard errors a 95% interval reaches from the mean of `count` samples."""
    from scipy.special import stdtrit  # workers load this module, and never need it

    return float(stdtrit(count - 1, 0.975))
