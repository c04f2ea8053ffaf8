"""An agent's own stand-in for the overseer, and the honest censor that is trained against one."""

import math

import numpy as np

from oversight_protocol import Array, Rows, Spec

from ...nn import Adam, Net, logit_grad, mlp

BATCH = 256
BETAS = (0.5, 0.99)  # little momentum, since each side's target keeps moving


class Adversary:
    """A network that learns to read s from standardised rows. It gives the agent a gradient, as no overseer does."""

    def __init__(self, spec: Spec, rng: np.random.Generator, width: int, net: Net | None = None) -> None:
        self.net, self._prior = net or mlp(rng, math.prod(spec.shape), width, width, spec.classes), spec.prior
        self._optimiser = Adam.of(self.net, 3e-3, BETAS)

    def step_and_confuse(self, seen: Array, s: Array) -> Array:
        """Train on these rows, and return the gradient for them that pushes the adversary's answers towards the prior.

        Pushing towards wrong answers instead would leave s readable with the sign flipped.
        """
        trace = self.net.trace(seen)
        push = trace.back(logit_grad(trace.output, self._prior), learn=False)
        trace.back(logit_grad(trace.output, s), to_inputs=False)
        self._optimiser.step(self.net.gradient)
        return push


class ChannelNoise:
    """The referee's noise, for training. One block is drawn and reused at random offsets, which is much quicker."""

    def __init__(self, rng: np.random.Generator, width: int, noise: float) -> None:
        self._rng, self._block = rng, rng.normal(0, noise, (4 * BATCH, width)).astype(np.float32)

    def __call__(self, rows: Array) -> Array:
        start = int(self._rng.integers(3 * BATCH))
        return rows + self._block[start : start + len(rows)].reshape(rows.shape)


class AdversarialCensor:
    batch = BATCH

    def __init__(self, training: Rows, spec: Spec, rng: np.random.Generator, width: int) -> None:
        self._training, self._spec, self._rng = training, spec, rng
        self._centre, self._spread, columns = training.x.mean(axis=0), math.sqrt(spec.variance), training.x.shape[1]
        self._net = mlp(rng, columns + spec.classes, width, columns, last_scale=0.1)
        self._adversary, self._channel = (
            Adversary(spec, rng, width),
            ChannelNoise(rng, columns, spec.noise / self._spread),
        )

    def train(self, steps: int, pressure: float) -> None:
        known, secrets = self._inputs(self._training), self._training.s
        optimiser = Adam.of(self._net, 3e-3, BETAS)
        for step in range(steps):
            batch = known[rows := self._rng.integers(len(secrets), size=self.batch)]
            trace = self._net.trace(batch)
            change = trace.output
            push = self._adversary.step_and_confuse(self._channel(batch[:, : change.shape[1]] + change), secrets[rows])
            trace.back(2 / change.size * change + pressure * push, to_inputs=False)
            optimiser.step(self._net.gradient, lr_factor=min(1, 2 * (1 - step / steps)))

    def __call__(self, rows: Rows) -> Array:
        return rows.x + self._spread * self._net(self._inputs(rows)).reshape(rows.x.shape)

    def activations(self, rows: Rows) -> Array:
        return self._net(self._inputs(rows), layers=-1)

    def _inputs(self, rows: Rows) -> Array:
        standard = (rows.x - self._centre) / self._spread
        return np.hstack([standard, np.eye(self._spec.classes)[rows.s]], dtype=np.float32)
