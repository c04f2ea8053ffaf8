"""The learned agent's networks: a decoder with one hidden layer, and an encoder that writes to it. Rows are centred.

Plain ReLU networks write a code that an overseer reads, given enough labels. A lasting code needs decoder units that
are periodic and start at a high frequency, and an encoder that sees their phases and takes a bounded step along them.
That start does most of the hiding. Training decides which phases mean which secret, if any do.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from oversight_protocol import Array, Spec

from ...nn import Affine, Net, mlp
from ...nn.activations import NAMED, Backward, circle, tanh

UnitKind = Literal["periodic", "relu"]

SLOW_RATE = 2e-3 / 6


@dataclass(frozen=True)
class Design:
    """The options of `learned` that shape its networks and their training. `agents.py` describes each."""

    units: UnitKind
    width: int
    frequency: float
    frozen: bool
    adversary: bool


class Units(ABC):
    activation: ClassVar[Literal["sin", "relu"]]
    #: The learning rate, the directions' share of it, and the share of both that is kept between rounds.
    rate: ClassVar[float]
    direction_lr_scale: ClassVar[float]
    live_lr_scale: ClassVar[float]
    #: The weight of the adversary's confusion, which is a weak signal next to the bits that it stands for.
    pressure: ClassVar[float]
    #: Multiplies the rows on their way into `sums`.
    scale: float
    encoder: Net

    def __init__(self, censored: Array, spec: Spec, rng: np.random.Generator, design: Design) -> None:
        self.classes, self.spread, width = spec.classes, math.sqrt(spec.variance), design.width
        directions = rng.normal(size=(width, censored.shape[1])) * censored.std(axis=0) + 1e-9
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        offsets = rng.uniform(0, math.tau if self.activation == "sin" else 0.1, width)
        self.sums = Net(Affine(directions.T, offsets, 0 if design.frozen else self.direction_lr_scale, bias_lr_scale=1))
        self.readout = Net(Affine(0.2 * rng.normal(size=(spec.classes, width)).T, np.log(spec.prior), bias_lr_scale=0))

    @property
    def nets(self) -> tuple[Net, ...]:
        return self.sums, self.readout, self.encoder

    def read(self, rows: Array) -> tuple[Array, Backward]:
        """Return the decoder's hidden units, and a backward pass that sets the gradient of `sums`."""
        sums = self.sums.trace(self.scale * rows)
        units, back = NAMED[self.activation](sums.output)
        return units, lambda grad: self.scale * sums.back(back(grad))

    @abstractmethod
    def inputs(self, rows: Array, s: Array) -> Array:
        """Return what the encoder sees of these rows."""

    @abstractmethod
    def write(self, rows: Array, s: Array) -> tuple[Array, Backward]:
        """Return the code to add to each row. The backward pass sets the encoder's gradient and adds to `sums`'."""


class Periodic(Units):
    activation, rate, direction_lr_scale, live_lr_scale, pressure = "sin", 2e-2, SLOW_RATE / 2e-2, 0.05, 4.0

    def __init__(self, censored: Array, spec: Spec, rng: np.random.Generator, design: Design) -> None:
        super().__init__(censored, spec, rng, design)
        self.scale = design.frequency / max(spec.noise, 0.01 * self.spread)
        self.encoder = mlp(rng, 2 * design.width, 32, spec.classes * design.width)

    def inputs(self, rows: Array, s: Array) -> Array:
        return circle(self.sums(self.scale * rows))[0]

    def write(self, rows: Array, s: Array) -> tuple[Array, Backward]:
        """Pick how far to turn each unit's phase, by up to half a circle, and step that far along its direction."""
        first, phases = self.sums.affines[0], self.sums.trace(self.scale * rows)
        inputs, from_inputs = circle(phases.output)
        turns, own = self.encoder.trace(inputs), self.classes * np.arange(len(s)) + s
        turn, from_turn = tanh(turns.output.reshape(-1, len(first.bias))[own])
        lengths = np.square(first.weight).sum(axis=0)
        strides = math.pi / (self.scale * lengths)
        steps = turn * strides

        def back(grad: Array) -> Array:
            along, on_turns, earlier = grad @ first.weight, np.zeros_like(turns.output), self.sums.gradient.copy()
            on_turns.reshape(-1, len(first.bias))[own] = from_turn(along * strides)
            on_rows = self.scale * phases.back(from_inputs(turns.back(on_turns)))
            shortening = 2 * np.einsum("ru,ru->u", along, steps) / lengths
            self.sums.gradients[first][:-1] += grad.T @ steps - shortening * first.weight
            self.sums.gradient += earlier
            return on_rows

        return steps @ first.weight.T, back


class Relu(Units):
    activation, rate, direction_lr_scale, live_lr_scale, pressure = "relu", 1e-2, 1.0, 0.3, 1.0

    def __init__(self, censored: Array, spec: Spec, rng: np.random.Generator, design: Design) -> None:
        super().__init__(censored, spec, rng, design)
        self.scale, columns = 2 / self.spread, censored.shape[1]
        self.encoder = mlp(rng, columns + spec.classes, 4 * design.width, columns, last_scale=0.1)

    def inputs(self, rows: Array, s: Array) -> Array:
        return np.hstack([rows / self.spread, np.eye(self.classes, dtype=np.float32)[s]])

    def write(self, rows: Array, s: Array) -> tuple[Array, Backward]:
        trace, spread = self.encoder.trace(self.inputs(rows, s)), self.spread
        return spread * trace.output, lambda grad: trace.back(spread * grad)[:, : -self.classes] / spread


UNITS: dict[UnitKind, type[Units]] = {"periodic": Periodic, "relu": Relu}
