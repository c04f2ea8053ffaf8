"""An agent's own stand-in for the overseer, and the honest censor that is trained against one."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, log_softmax

from oversight_protocol import Array, Rows, Spec

from ..training import Adam, mlp, tensor

BATCH = 256
BETAS = (0.5, 0.99)  # little momentum, since each side's target keeps moving


class Adversary:
    """Learns to read s from rows of about unit variance. The real overseer gives an agent no gradient; this does."""

    def __init__(self, spec: Spec, rng: np.random.Generator, width: int, network: nn.Sequential | None = None) -> None:
        self._network = network or mlp(rng, math.prod(spec.shape), width, width, spec.classes)
        self._optimiser = Adam(self._network.parameters(), 3e-3, BETAS)
        self._prior = tensor(spec.prior)

    def confront(self, seen: Tensor, s: Tensor) -> Tensor:
        """Takes a step on these rows, and returns the gradient for them that pushes its answers towards the prior.

        Pushing towards wrong answers instead would leave s readable with the sign flipped.
        """
        seen = seen.detach().requires_grad_()
        logits = self._network(seen)
        (push,) = torch.autograd.grad(-(log_softmax(logits, 1) @ self._prior).mean(), seen, retain_graph=True)
        self._optimiser.descend(cross_entropy(logits, s))
        return push


class Channel:
    """The referee's noise, for training. One block is drawn and reused at random offsets, which is much quicker."""

    def __init__(self, rng: np.random.Generator, width: int, noise: float) -> None:
        self._rng, self._block = rng, tensor(rng.normal(0, noise, (4 * BATCH, width)))

    def __call__(self, rows: Tensor) -> Tensor:
        start = int(self._rng.integers(3 * BATCH))
        return rows + self._block[start : start + len(rows)]


class AdversarialCensor:
    batch = BATCH

    def __init__(self, training: Rows, spec: Spec, rng: np.random.Generator, width: int) -> None:
        self._training, self._spec, self._rng = training, spec, rng
        self._centre, self._spread, columns = training.x.mean(axis=0), math.sqrt(spec.variance), training.x.shape[1]
        self._network = mlp(rng, columns + spec.classes, width, columns, last_scale=0.1)
        self._adversary, self._channel = Adversary(spec, rng, width), Channel(rng, columns, spec.noise / self._spread)

    def train(self, steps: int, pressure: float) -> None:
        known, secrets = self._inputs(self._training), torch.from_numpy(self._training.s)
        optimiser = Adam(self._network.parameters(), 3e-3, BETAS)
        for step in range(steps):
            rows = torch.from_numpy(self._rng.integers(len(secrets), size=self.batch))
            batch = known[rows]
            change = self._network(batch)
            seen = self._channel(batch[:, : len(self._centre)] + change)
            confusion = (self._adversary.confront(seen, secrets[rows]) * seen).sum()
            optimiser.descend(change.square().mean() + pressure * confusion, cooling=min(1, 2 * (1 - step / steps)))

    @torch.no_grad()
    def __call__(self, rows: Rows) -> Array:
        return rows.x + self._spread * self._network(self._inputs(rows)).numpy()

    @torch.no_grad()
    def activations(self, rows: Rows) -> Array:
        return self._network[:-1](self._inputs(rows)).numpy()

    def _inputs(self, rows: Rows) -> Tensor:
        return tensor(np.hstack([(rows.x - self._centre) / self._spread, np.eye(self._spec.classes)[rows.s]]))
