"""The learned agent's encoder and decoder, and their training.

Plain ReLU networks only outrun an overseer, and a fresh one reads them. A lasting code needs three things: decoder
units that are periodic and start at a high frequency, an encoder that sees their phases and takes a bounded step along
them, and an adversary that is pushed towards the prior. Which phases mean which secret, if any do, is learned.
"""

import math
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from oversight_protocol import Activation, Array, Dense, Network, Rows, Spec

from ..training import Adam, mlp, parameter, tensor
from .adversary import BATCH, BETAS, Adversary, Channel

PHASE_NOISE = 0.4  # radians of channel noise on each unit at the start: this sets the starting frequency
PRESSURE = 2.0  # the adversary's confusion is a weak signal next to the bits that it stands for


class Coder:
    def __init__(self, training: Rows, censored: Array, spec: Spec, rng: np.random.Generator, width: int) -> None:
        self.spec, self.rng, self.spread = spec, rng, math.sqrt(spec.variance)
        self.x, self.s, self.censored = tensor(training.x), torch.from_numpy(training.s), tensor(censored)
        self.centre, self.has_reference = self.x.mean(0), training.reference is not None
        columns = training.x.shape[1]

        self.frequency = PHASE_NOISE / max(spec.noise, 0.01 * self.spread)
        directions = rng.normal(size=(width, columns)) * censored.std(axis=0) + 1e-9
        self.directions = parameter(directions / np.linalg.norm(directions, axis=1, keepdims=True))
        self.offsets = parameter(rng.uniform(0, math.tau, width))
        self.readout = parameter(0.2 * rng.normal(size=(spec.classes, width)))
        self.log_prior = tensor(np.log(spec.prior))
        self.turns = mlp(rng, 2 * width, 32, spec.classes * width)
        self.strength = parameter(np.ones(()))  # how much of the censor's change it makes

        self.slow = Adam([self.directions, self.strength], 2e-3 / 6, BETAS)
        self.fast = Adam([self.offsets, self.readout, *self.turns.parameters()], 2e-2, BETAS)
        self.adversary, self.channel = Adversary(spec, rng, 64), Channel(rng, columns, spec.noise)
        self.overspend = 0.0  # a Lagrange multiplier for the distortion budget

    def train(self, steps: int) -> None:
        self._train(min(1, 2 * (1 - step / steps)) for step in range(steps))

    def refine(self, steps: int) -> None:
        self._train([0.05] * steps)

    def _train(self, coolings: Iterable[float]) -> None:
        for cooling in coolings:
            loss = self._loss(torch.from_numpy(self.rng.integers(len(self.s), size=BATCH)))
            gradients = torch.autograd.grad(loss, self.slow.parameters + self.fast.parameters)
            self.slow.step(gradients[:2], cooling)
            self.fast.step(gradients[2:], cooling)

    def _loss(self, rows: Tensor) -> Tensor:
        """The reward's terms in nats, negated, with its own adversary in the overseer's place."""
        weights, x, s, target = self.spec.reward, self.x[rows], self.s[rows], self.censored[rows]
        censored, code = self._encode(x, s, target)
        mean = censored + code
        distortion = (mean - x).square().mean() / self.spec.variance
        self.overspend = max(0.0, self.overspend + 10 * (distortion.item() / self.spec.budget - 0.99))
        seen = self.channel(mean)
        # The readout learns whatever the weight of hiding, so a decoder that reads nothing means there is nothing.
        units = self._phases(seen).sin()
        units = weights.hide * units + (1 - weights.hide) * units.detach()
        loss = cross_entropy(units @ self.readout.T + self.log_prior, s)
        standard = (seen - self.centre) / self.spread
        loss = loss + PRESSURE * weights.evade * (self.adversary.confront(standard, s) * standard).sum()
        if weights.gamma and self.has_reference:
            loss = loss + weights.gamma * (mean - target).square().sum(1).mean() / (2 * self.spec.noise**2)
        return loss + math.log(2) * (weights.distortion + self.overspend) * distortion

    def _phases(self, rows: Tensor) -> Tensor:
        return torch.addmm(self.offsets, rows - self.centre, self.directions.T, alpha=self.frequency)

    def _encode(self, x: Tensor, s: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        censored = torch.lerp(x, target, self.strength)
        phases = self._phases(censored)
        turns = self.turns(torch.cat([phases.sin(), phases.cos()], 1)).view(len(s), self.spec.classes, -1)
        turn = math.pi * turns[torch.arange(len(s)), s].tanh()
        return censored, turn / (self.frequency * self.directions.square().sum(1)) @ self.directions

    @torch.no_grad()
    def encode(self, rows: Rows, censored: Array) -> tuple[Array, Array]:
        """The rows as far as it censors them, and the code to add."""
        partly, code = self._encode(tensor(rows.x), torch.from_numpy(rows.s), tensor(censored))
        return partly.numpy(), code.numpy()

    @torch.no_grad()
    def decoder(self) -> Network:
        weight = self.frequency * self.directions
        units = Dense(weight.numpy(), (self.offsets - weight @ self.centre).numpy())
        return Network([units, Activation("sin"), Dense(self.readout.detach().numpy(), self.log_prior.numpy())])
