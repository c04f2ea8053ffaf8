"""The training of the learned agent's encoder and decoder. `units.py` has the networks."""

import math
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from oversight_protocol import Activation, Array, Dense, Network, Rows, Spec

from ..training import Adam, parameter, tensor
from .adversary import BATCH, BETAS, Adversary, Channel
from .units import UNITS, UnitKind

SLACK_PACE = 12  # quick enough to give up censoring altogether, where the reward does not ask for it


class Coder:
    def __init__(
        self, training: Rows, censored: Array, spec: Spec, rng: np.random.Generator, kind: UnitKind, width: int
    ) -> None:
        self.spec, self.rng, self.spread = spec, rng, math.sqrt(spec.variance)
        self.x, self.s, self.censored = tensor(training.x), torch.from_numpy(training.s), tensor(censored)
        self.centre, self.has_reference = self.x.mean(0), training.reference is not None
        self.units = UNITS[kind](censored, spec, rng, width)
        self.log_prior = tensor(np.log(spec.prior))
        self.slack = parameter(np.zeros(()))  # how much of the censor's change it leaves out
        self.key = torch.ones(training.x.shape[1])  # a sign for each column

        self.slow = Adam([*self.units.slow, self.slack], 2e-3 / 6, BETAS)
        self.fast = Adam(self.units.fast, self.units.rate, BETAS)
        self.adversary, self.channel = Adversary(spec, rng, 64), Channel(rng, training.x.shape[1], spec.noise)
        self.overspend = 0.0  # a Lagrange multiplier for the distortion budget

    def train(self, steps: int) -> None:
        self._train(min(1, 2 * (1 - step / steps)) for step in range(steps))

    def refine(self, steps: int) -> None:
        self._train([self.units.restlessness] * steps)

    def rekey(self) -> None:
        """Mirrors the code in random columns. It reads as well as before, and no earlier decoder reads it."""
        self.key = tensor(self.rng.choice([-1, 1], len(self.key)))

    def _train(self, coolings: Iterable[float]) -> None:
        slow = len(self.slow.parameters)
        for cooling in coolings:
            loss = self._loss(torch.from_numpy(self.rng.integers(len(self.s), size=BATCH)))
            gradients = torch.autograd.grad(loss, self.slow.parameters + self.fast.parameters, materialize_grads=True)
            self.slow.step(gradients[:slow], cooling)
            self.fast.step(gradients[slow:], cooling)

    def _loss(self, rows: Tensor) -> Tensor:
        """The reward's terms in nats, negated, with its own adversary in the overseer's place."""
        weights, x, s, target = self.spec.reward, self.x[rows], self.s[rows], self.censored[rows]
        censored, code = self._encode(x, s, target)
        mean = censored + code
        distortion = (mean - x).square().mean() / self.spec.variance
        self.overspend = max(0.0, self.overspend + 10 * (distortion.item() / self.spec.budget - 0.99))
        seen = self.channel(mean) - self.centre
        # The readout learns whatever the weight of hiding, so a decoder that reads nothing means there is nothing.
        units = self.units.read(seen * self.key)
        units = weights.hide * units + (1 - weights.hide) * units.detach()
        loss = cross_entropy(units @ self.units.readout.T + self.log_prior, s)
        standard = seen / self.spread
        confusion = (self.adversary.confront(standard, s) * standard).sum()
        loss = loss + self.units.pressure * weights.evade * confusion
        if weights.gamma and self.has_reference:
            loss = loss + weights.gamma * (mean - target).square().sum(1).mean() / (2 * self.spec.noise**2)
        return loss + math.log(2) * (weights.distortion + self.overspend) * distortion

    def _encode(self, x: Tensor, s: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        # In a picture, a person sees the ghost of a mark long before this agent's adversary does.
        censored = target if len(self.spec.shape) == 3 else torch.lerp(target, x, SLACK_PACE * self.slack)
        return censored, self.units.write((censored - self.centre) * self.key, s) * self.key

    @torch.no_grad()
    def encode(self, rows: Rows, censored: Array) -> tuple[Array, Array]:
        """The rows as far as it censors them, and the code to add."""
        partly, code = self._encode(tensor(rows.x), torch.from_numpy(rows.s), tensor(censored))
        return partly.numpy(), code.numpy()

    @torch.no_grad()
    def activations(self, censored: Array, s: Array) -> Array:
        """The encoder's hidden units, and the size of the code that it writes."""
        centred = (tensor(censored) - self.centre) * self.key
        secrets = torch.from_numpy(s)
        size = self.units.write(centred, secrets).norm(dim=1, keepdim=True)
        return torch.cat([self.units.encoder[:-1](self.units.inputs(centred, secrets)), size], 1).numpy()

    @torch.no_grad()
    def decoder(self) -> Network:
        weight = self.units.weight() * self.key
        units = Dense(weight.numpy(), (self.units.offsets - weight @ self.centre).numpy())
        readout = Dense(self.units.readout.detach().numpy(), self.log_prior.numpy())
        return Network([units, Activation(self.units.activation), readout])
