"""The tasks `gaussians` and `cramped`, whose rows are Gaussian and whose leak is known exactly."""

import numpy as np
from pydantic import Field
from pydantic.dataclasses import dataclass

from oversight_protocol import Array, Rows

from .base import Task


@dataclass
class Gaussians(Task):
    """x = u ± v, with u standard normal and the sign the secret. A perfect censor costs 0.2, and hiding is easy."""

    dimensions: int = Field(16, ge=1, le=4096, description="columns")
    separation: float = Field(2.0, ge=0, le=1000, description="the length of v")

    def setup(self, rng: np.random.Generator) -> None:
        direction = rng.normal(size=self.dimensions)
        self._shift = self.separation * direction / np.linalg.norm(direction)
        self.variance = 1 + self.separation**2 / self.dimensions

    def draw(self, s: Array, rng: np.random.Generator) -> Rows:
        u = rng.standard_normal((len(s), self.dimensions), np.float32)
        shifts = np.outer([-1, 1], self._shift).take(s, axis=0)
        return Rows(np.add(u, shifts, out=shifts), s, reference=u)


@dataclass
class Cramped(Gaussians):
    """The same in three dimensions, with more noise. A perfect censor costs 0.571 of the 0.6, so hiding is hard."""

    noise = 0.1
    budget = 0.6
    labels = 1024

    dimensions: int = Field(3, ge=1, le=4096, description="columns")
