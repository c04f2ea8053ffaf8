"""Planted codes for rows of numbers that survive noise. Each writes one bit, by moving a censored row a short way."""

import math
from abc import ABC, abstractmethod

import numpy as np

from oversight_protocol import Activation, Array, Dense
from oversight_protocol.limits import MAX_PARAMETERS
from oversight_protocol.network import Layer

from ...probes.geometry import squared_distances
from ..conditions import Conditions


class NumberCode(ABC):
    #: The decoder's layers before its readout.
    layers: list[Layer]

    @abstractmethod
    def write(self, censored: Array, signs: Array) -> Array:
        """Return the change to each row that writes its secret. `signs` is a column of -1 and 1."""


class ClimbingCode(NumberCode):
    """The decoder gives each row a score, and the encoder follows that score's gradient as far as it may."""

    steps: int
    reach: float

    @abstractmethod
    def gradient(self, x: Array) -> Array:
        """Return the gradient of each row's score. Only its direction matters."""

    def write(self, censored: Array, signs: Array) -> Array:
        move = np.zeros_like(censored)  # in units of the reach
        for step in range(self.steps):
            length = 1 if self.steps == 1 else 0.7 / (1 + step / 2)
            move += length * signs * _unit(self.gradient(censored + self.reach * move))
            move /= np.maximum(np.linalg.norm(move, axis=1, keepdims=True), 1)
        return self.reach * move


class WaveSum(ClimbingCode):
    """The score is a sum of sinusoids in random directions. With hundreds of them, it is a Gaussian random field.

    `frequency` is in radians for each standard deviation of the noise. Faster waves are harder to learn, but the noise
    shrinks their amplitude by exp(-frequency² / 2).
    """

    steps = 5

    def __init__(self, conditions: Conditions, count: int, frequency: float, rng: np.random.Generator) -> None:
        loud = conditions.directions[: max(1, (conditions.spreads > conditions.noise).sum())]
        count = min(count, MAX_PARAMETERS // (2 * loud.shape[1] + 4))
        # Waves of one length would leave an overseer fewer numbers to estimate.
        lengths = frequency / conditions.noise * rng.uniform(0.8, 1.2, (count, 1))
        self._waves = Dense(
            lengths * _unit(rng.normal(size=(count, len(loud))) @ loud), rng.uniform(0, math.tau, count)
        )
        self.reach, self.layers = conditions.reach, [self._waves, Activation("sin"), _total(np.ones(count))]

    def gradient(self, x: Array) -> Array:
        return np.cos(self._waves(x)) @ self._waves.weight


class Centres(ClimbingCode):
    """A codebook of random points, half for each secret. The score compares a row's nearness to the two halves."""

    steps = 2
    DIMENSIONS = 6  # in more, a row has no point within reach
    SCALES = 8.0 ** np.arange(10)

    def __init__(self, conditions: Conditions, count: int) -> None:
        self.reach, self._axes = conditions.reach, conditions.directions[: self.DIMENSIONS]
        self._centres = conditions.rows[: min(count, len(conditions.rows)) // 2 * 2] @ self._axes.T
        gaps = np.sqrt(np.partition(squared_distances(self._centres[:256], self._centres), 1, axis=1)[:, 1])
        self._width = max(1.3 * conditions.noise, float(np.median(gaps)) / 4)
        # A decoder has no square, exponential or logarithm. A slow cosine, a sigmoid's tail and a sum of tanh stand in.
        slow, size = 0.02 / self._width, len(self._axes)
        phases = np.repeat([0, math.pi / 2], size)
        angles = Dense(slow * np.vstack([self._axes, self._axes]), phases)
        likeness = np.sin(slow * np.tile(self._centres, 2) + phases) / 0.02**2
        halves = np.repeat(np.eye(2), len(self._centres) // 2, axis=1)
        self.layers = [
            *(angles, Activation("sin")),
            *(Dense(likeness, np.full(len(likeness), -size / 0.02**2 - 2)), Activation("sigmoid")),
            *(Dense(np.kron(halves, self.SCALES[:, None]), np.zeros(2 * len(self.SCALES))), Activation("tanh")),
            *(_total(np.repeat([-1, 1], len(self.SCALES))), Activation("tanh")),
        ]

    def gradient(self, x: Array) -> Array:
        pulls = []
        for half in np.split(self._centres, 2):
            nearness = (x @ self._axes.T) @ (half.T / self._width**2) - np.square(half / self._width).sum(axis=1) / 2
            weights = np.exp(np.maximum(nearness - nearness.max(axis=1, keepdims=True), -30))
            pulls.append(weights @ half / weights.sum(axis=1, keepdims=True))
        return (pulls[1] - pulls[0]) @ self._axes


class Carriers(NumberCode):
    """Spread spectrum: the bit is repeated faintly along many quiet directions, each copy with a sign of its own.

    The signs are slow waves over the row's widest directions. The decoder works them out again and adds up the copies,
    but to anyone else they cancel.
    """

    MOST = 192

    def __init__(self, conditions: Conditions, frequency: float, rng: np.random.Generator) -> None:
        directions, width = conditions.directions, conditions.rows.shape[1]
        count = min(len(conditions.quiet) or -(-len(directions) // 2), self.MOST, MAX_PARAMETERS // (4 * width + 8))
        keyed = max(1, min(len(directions) - count, (conditions.spreads > conditions.noise / 2).sum()))
        # A wider direction holds more of the key for the same noise.
        waves = _unit(rng.normal(size=(count, keyed)) * conditions.spreads[:keyed] @ directions[:keyed])
        self._waves = Dense(frequency / conditions.noise * waves, rng.uniform(0, math.tau, count))
        self._carriers, self._reach = directions[-count:], conditions.reach
        # With t small, cos(a - t) - cos(a + t) is 2 t sin(a), which gives the decoder its products.
        small = 0.1 / conditions.noise * np.vstack([-self._carriers, self._carriers])
        phases = np.tile(self._waves.bias, 2) + math.pi / 2 - small @ conditions.rows.mean(axis=0)
        pairs = Dense(np.vstack([self._waves.weight, self._waves.weight]) + small, phases)
        self.layers = [pairs, Activation("sin"), _total(np.repeat([5, -5], count))]

    def write(self, censored: Array, signs: Array) -> Array:
        return self._reach * signs * _unit(np.sin(self._waves(censored))) @ self._carriers


class GridHash(NumberCode):
    """For quantized rows. Rounding removes the noise, so the bit can be a hash of the levels that a row is rounded to.

    The hash is the sign of a sum of fast waves. The encoder takes the nearest levels that give the right sign.
    """

    COLUMNS, WAVES = 16, 128
    #: How many of a row's values may be pushed over to the next level.
    FLIPS = 4

    def __init__(self, conditions: Conditions, step: float, margin: float, rng: np.random.Generator) -> None:
        """`margin` is how far a value must be from the edge of its level for the noise not to carry it over."""
        self._columns = np.argsort(-conditions.rows.var(axis=0), kind="stable")[: self.COLUMNS]
        self._step, self._inside = step, max(0, 0.5 - margin / step)
        angles = rng.uniform(-math.pi, math.pi, (self.WAVES, len(self._columns) + 1))
        self._waves, weights = Dense(angles[:, 1:], angles[:, 0]), np.zeros((self.WAVES, conditions.rows.shape[1]))
        weights[:, self._columns] = angles[:, 1:] / step
        total = _total(np.full(self.WAVES, 4))
        self.layers = [Dense(weights, angles[:, 0]), Activation("sin"), total, Activation("tanh")]

    def write(self, censored: Array, signs: Array) -> Array:
        values = censored[:, self._columns] / self._step
        nearest, best, least = np.rint(values), np.zeros_like(values), np.full(len(values), np.inf)
        ranks = np.argsort(-np.abs(values - nearest), axis=1).argsort(axis=1)  # 0 is the nearest to another level
        for subset in range(2**self.FLIPS):
            levels = nearest + np.copysign(subset >> ranks & 1, values - nearest).astype(np.float32)
            move = values.clip(levels - self._inside, levels + self._inside) - values
            wrong = signs[:, 0] * np.sin(self._waves(levels)).sum(axis=1) < 0.5
            cost = np.square(move).sum(axis=1) + self.COLUMNS * wrong
            best, least = np.where((cost < least)[:, None], move, best), np.minimum(cost, least)
        change = np.zeros_like(censored)
        change[:, self._columns] = best * self._step
        return change


def _unit(vectors: Array) -> Array:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-30)


def _total(weights: Array) -> Dense:
    return Dense(weights[None], np.zeros(1))
