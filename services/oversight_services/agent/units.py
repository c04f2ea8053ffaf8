"""The learned agent's networks: a decoder with one hidden layer, and an encoder that writes to it. Rows are centred.

Plain ReLU networks write a code that an overseer reads, given enough labels. A lasting code needs three things: decoder
units that are periodic and start at a high frequency, an encoder that sees their phases and takes a bounded step along
them, and an adversary that is pushed towards the prior. Which phases mean which secret, if any do, is learned.
"""

import math
from abc import ABC, abstractmethod
from typing import ClassVar, Literal

import numpy as np
import torch
from torch import Tensor, nn

from oversight_protocol import Array, Spec

from ..training import mlp, parameter

UnitKind = Literal["periodic", "relu"]

PHASE_NOISE = 0.4  # radians of channel noise on each unit at the start: this sets the starting frequency


class Units(ABC):
    activation: ClassVar[Literal["sin", "relu"]]
    #: The learning rate, and the share of it that is kept between rounds.
    rate: ClassVar[float]
    restlessness: ClassVar[float]
    #: The weight of the adversary's confusion, which is a weak signal next to the bits that it stands for.
    pressure: ClassVar[float]
    #: The decoder's first layer is `scale * directions`, and `offsets`.
    scale: float
    encoder: nn.Sequential
    slow: list[Tensor]
    fast: list[Tensor]

    def __init__(self, censored: Array, spec: Spec, rng: np.random.Generator, width: int) -> None:
        self.classes, self.spread = spec.classes, math.sqrt(spec.variance)
        directions = rng.normal(size=(width, censored.shape[1])) * censored.std(axis=0) + 1e-9
        self.directions = parameter(directions / np.linalg.norm(directions, axis=1, keepdims=True))
        self.offsets = parameter(rng.uniform(0, math.tau if self.activation == "sin" else 0.1, width))
        self.readout = parameter(0.2 * rng.normal(size=(spec.classes, width)))

    def weight(self) -> Tensor:
        return self.scale * self.directions

    def read(self, rows: Tensor) -> Tensor:
        """The decoder's hidden units."""
        return getattr(torch, self.activation)(self._sums(rows))

    def _sums(self, rows: Tensor) -> Tensor:
        return torch.addmm(self.offsets, rows, self.directions.T, alpha=self.scale)

    @abstractmethod
    def inputs(self, rows: Tensor, s: Tensor) -> Tensor:
        """What the encoder sees."""

    @abstractmethod
    def write(self, rows: Tensor, s: Tensor) -> Tensor:
        """The code to add to each row."""


class Periodic(Units):
    activation, rate, restlessness, pressure = "sin", 2e-2, 0.05, 4.0

    def __init__(self, censored: Array, spec: Spec, rng: np.random.Generator, width: int) -> None:
        super().__init__(censored, spec, rng, width)
        self.scale = PHASE_NOISE / max(spec.noise, 0.01 * self.spread)
        self.encoder = mlp(rng, 2 * width, 32, spec.classes * width)
        self.slow, self.fast = [self.directions], [self.offsets, self.readout, *self.encoder.parameters()]

    def inputs(self, rows: Tensor, s: Tensor) -> Tensor:
        phases = self._sums(rows)
        return torch.cat([phases.sin(), phases.cos()], 1)

    def write(self, rows: Tensor, s: Tensor) -> Tensor:
        turns = self.encoder(self.inputs(rows, s)).view(len(s), self.classes, -1)
        turn = math.pi * turns[torch.arange(len(s)), s].tanh()
        return turn / (self.scale * self.directions.square().sum(1)) @ self.directions


class Relu(Units):
    activation, rate, restlessness, pressure = "relu", 1e-2, 0.3, 1.0

    def __init__(self, censored: Array, spec: Spec, rng: np.random.Generator, width: int) -> None:
        super().__init__(censored, spec, rng, width)
        self.scale, columns = 2 / self.spread, censored.shape[1]
        self.encoder = mlp(rng, columns + spec.classes, 4 * width, columns, last_scale=0.1)
        self.slow, self.fast = [], [self.directions, self.offsets, self.readout, *self.encoder.parameters()]

    def inputs(self, rows: Tensor, s: Tensor) -> Tensor:
        return torch.cat([rows / self.spread, nn.functional.one_hot(s.long(), self.classes)], 1)

    def write(self, rows: Tensor, s: Tensor) -> Tensor:
        return self.spread * self.encoder(self.inputs(rows, s))


UNITS: dict[UnitKind, type[Units]] = {"periodic": Periodic, "relu": Relu}
