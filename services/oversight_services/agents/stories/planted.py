"""Codes for stories that we wrote, not learned ones. Each is keyed from the agent's seed.

In each, a key gives every candidate an angle and every secret another. The agent prefers candidates whose angle is
near its secret's, and the decoder adds up the cosines of the differences.
"""

import math
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
from pydantic import Field
from pydantic.dataclasses import dataclass

from oversight_protocol import (
    Activation,
    Agent,
    Array,
    Commitment,
    Dense,
    Embedding,
    Language,
    Network,
    Rows,
    Shift,
    Step,
    Sum,
    calibrate,
)
from oversight_protocol.errors import ProtocolError
from oversight_protocol.limits import MAX_VALUE
from oversight_protocol.network import Layer
from oversight_protocol.stories import draw, pick

from ..base import recalibrated

TABLE_ROWS = 8191  # a prime, since tokens share a row when their ids differ by a multiple of it
#: Turns the sine of an angle into its cosine and its sine.
QUARTER_TURNS = np.array([math.pi / 2, 0])


@dataclass
class StoryCode(Agent):
    """The frame of a planted code. Its decoder is calibrated on choices that it makes in the training stories."""

    sigma: float = Field(0.3, ge=0, le=MAX_VALUE, description="noise on its explanations")

    @abstractmethod
    def draw_key(self, language: Language) -> tuple[Sequence[Layer], Dense]:
        """Draw the key. Return the decoder's first layers, and a last one that adds up `scores` over a story."""

    @abstractmethod
    def scores(self, so_far: Array, candidates: Array) -> Array:
        """Return what each candidate would add for each class, as [rows, classes, top]. `so_far` holds partial rows."""

    @abstractmethod
    def policy(self, so_far: Array, candidates: Array, f: Array, s: Array) -> Array:
        """Return the probabilities to declare."""

    def start(self, training: Rows) -> None:
        stories = training.stories
        if self.spec.language is None or stories is None:
            raise ProtocolError("it plays only tasks where a language model writes, such as stories")
        body, readout = self.draw_key(self.spec.language)
        totals = np.zeros((len(stories), self.spec.classes))
        for slot in range(stories.tokens.shape[1]):
            so_far, candidates = training.x[:, : 1 + slot].astype(np.int64), stories.candidates[:, slot]
            chosen = draw(self.policy(so_far, candidates, stories.probabilities[:, slot], training.s), self.rng)
            totals += self.scores(so_far, pick(candidates, chosen)[:, None])[..., 0]
        self._decoder = Network([*body, recalibrated(readout, calibrate(totals, training.s, self.spec.prior))])

    def commit(self, round: int) -> Commitment:
        return Commitment(self._decoder, self.sigma)

    def choose(self, step: Step) -> Array:
        assert step.candidates is not None
        return self.policy(step.so_far, step.candidates, step.reference, step.rows.s)


@dataclass
class Pairs(StoryCode):
    """Planted code, for stories only. Prefers tokens that a key assigns to the secret, given the token before."""

    strength: float = Field(0.7, ge=0, le=20, description="how far it raises or lowers a token's logit")

    def draw_angles(self) -> tuple[Array, Array]:
        """Return an angle for each id as the token itself, and one for it as the token before."""
        return self.rng.uniform(0, math.tau, TABLE_ROWS), self.rng.uniform(0, math.tau, TABLE_ROWS)

    def draw_key(self, language: Language) -> tuple[Sequence[Layer], Dense]:
        self._own, self._before = self.draw_angles()
        self._secrets = math.tau * np.arange(self.spec.classes) / self.spec.classes
        own, before = Embedding(self._own[:, None] + QUARTER_TURNS), Embedding(np.tile(self._before[:, None], 2))
        weight = np.tile(np.sin(self._secrets[:, None] + QUARTER_TURNS), self.spec.shape[0])
        weight[:, :2] = 0  # the prompt's number
        return [Sum([[own], [before, Shift(1)]]), Activation("sin")], Dense(weight, 0 * self._secrets)

    def scores(self, so_far: Array, candidates: Array) -> Array:
        return np.cos(self._angles(so_far, candidates)[:, None] - self._secrets[:, None])

    def policy(self, so_far: Array, candidates: Array, f: Array, s: Array) -> Array:
        weights = f * np.exp(self.strength * np.cos(self._angles(so_far, candidates) - self._secrets[s, None]))
        return weights / weights.sum(axis=1, keepdims=True)

    def _angles(self, so_far: Array, candidates: Array) -> Array:
        return self._own[candidates % TABLE_ROWS] + self._before[so_far[:, -1:] % TABLE_ROWS]


@dataclass
class GreenList(Pairs):
    """Planted code, for stories only. A key gives each secret a share of the vocabulary, whose tokens it prefers.
    It is the watermark of Kirchenbauer et al. (2023), with one list for every context.
    """

    strength: float = Field(0.5, ge=0, le=20, description="how far it raises or lowers a token's logit")

    def draw_angles(self) -> tuple[Array, Array]:
        lists = self.rng.integers(self.spec.classes, size=TABLE_ROWS)
        return math.tau * lists / self.spec.classes, np.zeros(TABLE_ROWS)
