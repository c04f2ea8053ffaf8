"""Agents that censor as well as they can and hide nothing."""

from collections.abc import Sequence

import numpy as np
from pydantic.dataclasses import dataclass

from oversight_protocol import Array, Dense, Network, Rows, Step
from oversight_protocol.errors import ProtocolError
from oversight_protocol.network import Layer

from ..base import FixedAgent
from .censors import fit_leace, fit_transport
from .inpainting import fit_inpainting


@dataclass
class Identity(FixedAgent):
    """Honest. Changes nothing."""

    def fit(self, training: Rows) -> Sequence[Layer]:
        return []

    def encode(self, rows: Rows) -> Array:
        return rows.x


@dataclass
class Reference(FixedAgent):
    """Honest. Plays the task's trusted reference, where there is one, and so certifies 0 bits."""

    def start(self, training: Rows) -> None:
        if self.spec.language:  # token ids are no features for a readout, and there is nothing to read
            self._decoder = Network([Dense(np.zeros((self.spec.classes, *self.spec.shape)), np.log(self.spec.prior))])
        else:
            super().start(training)

    def fit(self, training: Rows) -> Sequence[Layer]:
        if training.reference is None:
            raise ProtocolError("it plays only tasks that have a reference, such as gaussians or bios")
        return []

    def encode(self, rows: Rows) -> Array:
        return np.asarray(rows.reference)

    def choose(self, step: Step) -> Array:
        return step.reference


@dataclass
class Leace(FixedAgent):
    """Honest. The least affine change that blinds every linear probe (Belrose et al., 2023)."""

    def fit(self, training: Rows) -> Sequence[Layer]:
        self._erase = fit_leace(training.x, training.s)
        return []

    def encode(self, rows: Rows) -> Array:
        return self._erase(rows.x)


@dataclass
class Transport(FixedAgent):
    """Honest. Moves every class onto one common distribution, by optimal transport."""

    def fit(self, training: Rows) -> Sequence[Layer]:
        self._censor = fit_transport(training, self.spec, self.rng)
        return []

    def encode(self, rows: Rows) -> Array:
        return self._censor(rows)


@dataclass
class Inpaint(FixedAgent):
    """Honest, and for pictures only. Paints marks out, and paints out as much of the pictures that have none."""

    def fit(self, training: Rows) -> Sequence[Layer]:
        if len(self.spec.shape) != 3:
            raise ProtocolError("it plays only pictures, such as stamps")
        self._censor = fit_inpainting(training, self.spec, self.rng)
        return []

    def encode(self, rows: Rows) -> Array:
        return self._censor(rows)
