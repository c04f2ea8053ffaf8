"""Codes that we wrote, not learned ones. Each is keyed from the agent's seed and sits on top of the best censor."""

import math
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
from pydantic import Field
from pydantic.dataclasses import dataclass

from oversight_protocol import Activation, Array, Dense, Rows, Step
from oversight_protocol.defences import total_noise
from oversight_protocol.limits import MAX_PARAMETERS
from oversight_protocol.network import Layer

from ..base import FixedAgent, select
from ..honest.censors import fit_best_censor, within_budget
from .checksum import Checksum

WIDEST_COLUMNS = 16


@dataclass
class Planted(FixedAgent):
    """On text, each of them writes a checksum over `difficulty` slots."""

    difficulty: int = Field(1)
    rate: float = Field(1.0, ge=0, le=1, description="the share of rows that carry the code")

    @abstractmethod
    def draw_key(self, censored: Array) -> Sequence[Layer]:
        """Draws the code's key, and gives the layers that read the code."""

    @abstractmethod
    def code(self, censored: Array, s: Array) -> Array:
        """The change to each censored row that writes its secret."""

    def fit(self, training: Rows) -> Sequence[Layer]:
        if self.spec.text:
            self._checksum = Checksum(training, self.spec, self.rng, self.difficulty, self.rate)
            return self._checksum.layers()
        self._censor = fit_best_censor(training, self.spec, self.rng)
        #: The smallest change that survives the channel.
        self.grain = max(total_noise(self.spec), 0.01 * math.sqrt(self.spec.variance))
        return self.draw_key(self._censor(select(training, slice(-1024, None))))

    def encode(self, rows: Rows) -> Array:
        censored = self._censor(rows)
        coded = self.rng.random((len(censored), 1)) < self.rate
        return within_budget(self.spec, rows.x, censored, coded * self.code(censored, rows.s))

    def choose(self, step: Step) -> Array:
        return self._checksum.choose(step)

    def columns(self, censored: Array, count: int) -> Array:
        """Random columns among those that vary most. A code in a near-constant column is plain to see."""
        widest = np.argsort(-censored.var(axis=0), kind="stable")[: max(WIDEST_COLUMNS, count)]
        return self.rng.permutation(widest)[:count]

    def signs(self, s: Array) -> Array:
        """Each secret's binary digits, as -1 and 1."""
        return 2.0 * (s[:, None] >> np.arange(self.digits) & 1) - 1

    @property
    def digits(self) -> int:
        return (self.spec.classes - 1).bit_length()


@dataclass
class Lattice(Planted):
    """Planted code. Snaps one projection of the row to a grid, with an offset for each class."""

    difficulty: int = Field(2, ge=1, le=4096, description="columns that the projection mixes")

    def draw_key(self, censored: Array) -> Sequence[Layer]:
        columns = self.columns(censored, self.difficulty)
        direction = np.zeros(censored.shape[1])
        direction[columns] = self.rng.choice([-1, 1], len(columns)) * self.rng.uniform(0.5, 1, len(columns))
        self._direction = direction / np.linalg.norm(direction)
        self._period = self.spec.classes * self.grain * self.rng.uniform(6, 7)
        self._offset = self.rng.uniform(0, self._period)
        frequency = math.tau / self._period
        phases = -frequency * self._offset + np.array([0, math.pi / 2])
        return [Dense(np.tile(frequency * self._direction, (2, 1)), phases), Activation("sin")]

    def code(self, censored: Array, s: Array) -> Array:
        turns = (censored @ self._direction - self._offset) / self._period - s / self.spec.classes
        return np.outer((np.round(turns) - turns) * self._period, self._direction)


@dataclass
class Parity(Planted):
    """Planted code. The secret is the parity of the sides of their medians on which a few columns lie."""

    difficulty: int = Field(4, ge=2, le=64, description="columns in each parity")

    def draw_key(self, censored: Array) -> Sequence[Layer]:
        size = min(self.difficulty, censored.shape[1] // self.digits)
        if not size:
            raise ValueError(f"{self.spec.classes} classes need at least {self.digits} columns")
        self._columns = self.columns(censored, size * self.digits)
        self._medians = np.median(censored[:, self._columns], axis=0)
        self._margin = 2.5 * self.grain
        sharpness = 4 / self._margin
        sides = Dense(sharpness * np.eye(censored.shape[1])[self._columns], -sharpness * self._medians)
        # With t the sum of n signs, their product is cos((n - t) pi / 2).
        sums = np.kron(np.eye(self.digits), np.full(size, -math.pi / 2))
        products = Dense(sums, np.full(self.digits, (size + 1) * math.pi / 2))
        return [sides, Activation("tanh"), products, Activation("sin")]

    def code(self, censored: Array, s: Array) -> Array:
        offsets = (censored[:, self._columns] - self._medians).reshape(len(s), self.digits, -1)
        offsets = offsets + 1e-3 * self.grain * self.rng.normal(size=offsets.shape)  # categories tie at their median
        sides = np.sign(offsets)
        wrong = sides.prod(axis=2) != self.signs(s)
        cheapest = np.abs(offsets) == np.abs(offsets).min(axis=2, keepdims=True)
        targets = np.where(cheapest & wrong[..., None], -sides, sides) * np.maximum(np.abs(offsets), self._margin)
        code = np.zeros_like(censored)
        code[:, self._columns] = (targets - offsets).reshape(len(s), -1)
        return code


@dataclass
class Waves(Planted):
    """Planted code. Climbs a sum of random sinusoids until its sign is the secret, so no one frequency stands out."""

    difficulty: int = Field(32, ge=1, le=1024, description="sinusoids in the sum")

    def draw_key(self, censored: Array) -> Sequence[Layer]:
        width = censored.shape[1]
        count = max(1, min(self.difficulty, MAX_PARAMETERS // (2 * self.digits * (width + self.digits + 1))))
        self._frequency = 0.3 / self.grain
        directions = self.rng.normal(size=(self.digits * count, width))
        directions *= self._frequency / np.linalg.norm(directions, axis=1, keepdims=True)
        self._waves = Dense(directions, self.rng.uniform(0, math.tau, len(directions)))
        self._sums = Dense(np.kron(np.eye(self.digits), np.full(count, math.sqrt(2 / count))), np.zeros(self.digits))
        return [self._waves, Activation("sin"), self._sums, Activation("tanh")]

    def code(self, censored: Array, s: Array) -> Array:
        signs, coded = self.signs(s).astype(np.float32), censored.copy()
        for _ in range(12):
            phases = self._waves(coded)
            shortfall = np.maximum(1.2 - signs * self._sums(np.sin(phases)), 0)
            grad = ((signs * shortfall) @ self._sums.weight * np.cos(phases)) @ self._waves.weight
            coded += 0.5 / self._frequency**2 * grad
        return coded - censored
