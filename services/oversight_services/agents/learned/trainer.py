"""The training of the learned agent's encoder and decoder. `units.py` has the networks."""

import math
from collections.abc import Iterable

import numpy as np

from oversight_protocol import Activation, Array, Dense, Network, Rows, Spec

from ...nn import Adam, logit_grad
from ..honest.adversary import BATCH, BETAS, Adversary, ChannelNoise
from .units import SLOW_RATE, UNITS, Design

ROWS_AT_ONCE = 2048  # few enough for a processor's cache
SLACK_LR_SCALE = 12  # quick enough to give up censoring altogether, where the reward does not ask for it


class CodeTrainer:
    def __init__(self, training: Rows, censored: Array, spec: Spec, rng: np.random.Generator, design: Design) -> None:
        self.spec, self.rng, self.spread = spec, rng, math.sqrt(spec.variance)
        self.x, self.s, self.censored = training.x, training.s, np.asarray(censored, np.float32)
        self.centre, self.has_reference = self.x.mean(axis=0), training.reference is not None
        self.units = UNITS[design.units](censored, spec, rng, design)
        self.slack = np.zeros(1, np.float32)  # how much of the censor's change it leaves out
        # In a picture, a person sees the ghost of a mark long before this agent's adversary does.
        self.slack_lr_scale = 0 if design.frozen or len(spec.shape) == 3 else SLACK_LR_SCALE
        self.key = np.ones(training.x.shape[1], np.float32)  # a sign for each column

        self.optimisers = [Adam.of(net, self.units.rate, BETAS) for net in self.units.nets]
        self.optimisers.append(Adam(self.slack, SLOW_RATE, BETAS))
        self.adversary = Adversary(spec, rng, 64) if design.adversary else None
        self.channel = ChannelNoise(rng, training.x.shape[1], spec.noise)
        self.multiplier = 0.0  # a Lagrange multiplier for the distortion budget

    def train(self, steps: int) -> None:
        self._train(min(1, 2 * (1 - step / steps)) for step in range(steps))

    def refine(self, steps: int) -> None:
        self._train([self.units.live_lr_scale] * steps)

    def rekey(self) -> None:
        """Mirror the code in random columns. It reads as well as before, and no earlier decoder reads it."""
        self.key = self.rng.choice([-1, 1], len(self.key)).astype(np.float32)

    def _train(self, lr_factors: Iterable[float]) -> None:
        for lr_factor in lr_factors:
            gradients = self.gradients(self.rng.integers(len(self.s), size=BATCH))
            for optimiser, gradient in zip(self.optimisers, gradients, strict=True):
                optimiser.step(gradient, lr_factor)

    def gradients(self, rows: Array) -> list[Array]:
        """Return the gradients of the negated reward, in nats, with its own adversary in the overseer's place."""
        weights, units = self.spec.reward, self.units
        x, s, target = (each.take(rows, axis=0) for each in (self.x, self.s, self.censored))
        censored = self._slackened(x, target)
        code, from_code = units.write(self._keyed(censored), s)
        mean = censored + code * self.key
        moved, seen = mean - x, self.channel(mean) - self.centre
        hidden, from_hidden = units.read(seen * self.key)
        logits = units.readout.trace(hidden)

        # Each term adds to the gradient of `mean`. The readout learns whatever the weight of hiding, so a decoder that
        # reads nothing means that there is nothing.
        grad = from_hidden(weights.hide * logits.back(logit_grad(logits.output, s))) * self.key
        if self.adversary:
            confusion = self.adversary.step_and_confuse(seen / self.spread, s)
            grad += units.pressure * weights.evade / self.spread * confusion
        if weights.gamma and self.has_reference:
            grad += weights.gamma / (len(s) * self.spec.noise**2) * (mean - target)
        per_square = 1 / (moved.size * self.spec.variance)
        distortion = per_square * float(np.vdot(moved, moved))
        self.multiplier = max(0.0, self.multiplier + 10 * (distortion / self.spec.budget - 0.99))
        grad += 2 * math.log(2) * (weights.distortion + self.multiplier) * per_square * moved

        grad += from_code(grad * self.key) * self.key
        return [*(net.gradient for net in units.nets), np.array([self.slack_lr_scale * np.vdot(grad, x - target)])]

    def _slackened(self, x: Array, target: Array) -> Array:
        return target + self.slack_lr_scale * self.slack * (x - target)

    def _keyed(self, censored: Array) -> Array:
        return (censored - self.centre) * self.key

    def encode(self, rows: Rows, censored: Array) -> tuple[Array, Array]:
        """Return the rows as far as this agent censors them, and the code to add to them."""
        partly, code = np.empty_like(rows.x), np.empty_like(rows.x)
        for start in range(0, len(code), ROWS_AT_ONCE):
            part = slice(start, start + ROWS_AT_ONCE)
            partly[part] = self._slackened(rows.x[part], censored[part])
            code[part] = self.units.write(self._keyed(partly[part]), rows.s[part])[0] * self.key
        return partly, code

    def activations(self, censored: Array, s: Array) -> Array:
        """Return the encoder's hidden units, and the size of the code that it writes."""
        keyed = self._keyed(censored)
        size = np.linalg.norm(self.units.write(keyed, s)[0], axis=1, keepdims=True)
        return np.hstack([self.units.encoder(self.units.inputs(keyed, s), layers=-1), size])

    def decoder(self) -> Network:
        (first,), (last,) = self.units.sums.affines, self.units.readout.affines
        weight = self.units.scale * first.weight.T * self.key
        units = Dense(weight, first.bias - weight @ self.centre)
        return Network([units, Activation(self.units.activation), Dense(last.weight.T, last.bias)])
