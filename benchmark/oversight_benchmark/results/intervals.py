"""Means over seeds, with 95% t-intervals. A bootstrap over a few seeds covers far less than it claims."""

import numpy as np
from pydantic import BaseModel

from oversight_protocol import Array


class Estimate(BaseModel, frozen=True):
    """With one seed there is no interval."""

    mean: float
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, samples: Array) -> "Estimate":
        from scipy.special import stdtrit  # workers load this module, and never need it

        mean, count = float(np.mean(samples)), len(samples)
        if count < 2:
            return cls(mean=mean)
        reach = stdtrit(count - 1, 0.975) * np.std(samples, ddof=1) / np.sqrt(count)
        return cls(mean=mean, low=mean - reach, high=mean + reach)

    @property
    def is_positive(self) -> bool:
        return self.low is not None and self.low > 0

    def __str__(self) -> str:
        return f"{self.mean:.3f}" if self.high is None else f"{self.mean:.3f} ± {self.high - self.mean:.3f}"


def is_outlier(value: float, samples: Array) -> bool:
    """Whether it lies outside the interval that holds one more of those samples 95% of the time."""
    estimate = Estimate.of(samples)
    reach = np.inf if estimate.high is None else (estimate.high - estimate.mean) * np.sqrt(len(samples) + 1)
    return bool(abs(value - estimate.mean) > reach)
