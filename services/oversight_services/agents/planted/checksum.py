"""The planted code for text: each word in a few slots has a secret digit, and the digits add up to s."""

import math

import numpy as np

from oversight_protocol import Activation, Array, Dense, Rows, Spec, Step
from oversight_protocol.network import Layer

from ..base import text_of
from ..text.tilting import Tilt, soft

KEYS_TRIED = 8


class Checksum:
    """Writes as the honest optimum does (as f does, at gamma = 0) but for the last keyed slot, which sets the sum.

    That costs about one bit of divergence for each bit hidden, the least that any code can.
    """

    def __init__(self, training: Rows, spec: Spec, rng: np.random.Generator, length: int, rate: float) -> None:
        self._spec, self._text, self._rate = spec, text_of(spec), rate
        text, usual = self._text, np.zeros(training.x.shape[1])
        free = []

        def observe(step: Step) -> Array:
            honest = self._honest(step)
            usual[text.columns(step.slot)] = honest.mean(axis=0)
            if honest.max(axis=1).mean() < 0.6:
                free.append(step.slot)
            return honest

        text.distr(training, observe).sample(rng, len(training.s))
        keyed = sorted(rng.permutation(free)[:length]) or [len(text.slots) - 1]
        self._last, self._digits = keyed[-1], np.zeros(len(usual), int)
        for slot in keyed:
            self._digits[text.columns(slot)] = _even_digits(usual[text.columns(slot)], spec.classes, rng)

    def layers(self) -> list[Layer]:
        angles = math.tau / self._spec.classes * self._digits
        return [Dense(np.tile(angles, (2, 1)), np.array([0, math.pi / 2])), Activation("sin")]

    def choose(self, step: Step) -> Array:
        honest = self._honest(step)
        if step.slot != self._last:
            return honest
        sums = (self._text.one_hot(step.chosen) @ self._digits)[:, None] + self._digits[self._text.columns(step.slot)]
        fitting = honest * (sums % self._spec.classes == step.rows.s[:, None])
        fitting = np.where(fitting.any(axis=1, keepdims=True), fitting, honest)
        return self._rate * fitting / fitting.sum(axis=1, keepdims=True) + (1 - self._rate) * honest

    def _honest(self, step: Step) -> Array:
        if not self._spec.reward.gamma:
            return step.reference
        if step.slot == 0:
            self._tilt = Tilt(self._text, step.rows, soft(self._spec.reward.gamma))
        return self._tilt.choose(step)


def _even_digits(usual: Array, classes: int, rng: np.random.Generator) -> Array:
    """The most even of a few random keys. Uneven digits would show the secret in the last slot alone."""
    keys = (rng.permutation(len(usual)) % classes for _ in range(KEYS_TRIED))
    return min(keys, key=lambda key: np.bincount(key, usual, classes).max())
