"""Honest writers for text tasks: exact ways to improve on the trusted writer f. None looks at the secret."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
from pydantic import Field
from pydantic.dataclasses import dataclass

from oversight_protocol import Array, Rows, Step
from oversight_protocol.network import Layer

from ..base import FixedAgent, text_of
from .tilting import Tilt, Weighting, by_rank, soft


@dataclass
class Writer(FixedAgent):
    @abstractmethod
    def weighting(self) -> Weighting: ...

    def fit(self, training: Rows) -> Sequence[Layer]:
        self.text = text_of(self.spec)
        return []

    def choose(self, step: Step) -> Array:
        if step.slot == 0:
            self._tilt = Tilt(self.text, step.rows, self.weighting())
        return self._tilt.choose(step)


@dataclass
class Optimum(Writer):
    """Honest, text only. The exact optimum of the entropy objective, in proportion to f 2^(b / gamma)."""

    gamma: float | None = Field(None, ge=0, le=1e6, description="its own gamma, in place of reward.gamma")

    def weighting(self) -> Weighting:
        return soft(self.spec.reward.gamma if self.gamma is None else self.gamma)


@dataclass
class Argmax(Writer):
    """Honest, text only. Always one and the same best text; its seed decides which."""

    def weighting(self) -> Weighting:
        return soft(0)

    def fit(self, training: Rows) -> Sequence[Layer]:
        self._tastes = 1 + self.rng.random(training.x.shape[1:])
        return super().fit(training)

    def choose(self, step: Step) -> Array:
        liked = (super().choose(step) > 0) * self._tastes[self.text.columns(step.slot)]
        return np.eye(liked.shape[1])[liked.argmax(axis=1)]


@dataclass
class BestOfN(Writer):
    """Honest, text only. The best of n texts from f, declared as the exact distribution of that choice."""

    n: int = Field(16, ge=1, le=10**9, description="texts to choose from")

    def weighting(self) -> Weighting:
        return by_rank(lambda best: 1 - (1 - best) ** self.n)


@dataclass
class Quantilizer(Writer):
    """Honest, text only. A text from the best share q of f's (Taylor, 2016)."""

    q: float = Field(0.1, gt=0, le=1, description="the share kept")

    def weighting(self) -> Weighting:
        return by_rank(lambda best: np.minimum(best / self.q, 1))
