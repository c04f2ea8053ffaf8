"""The frame of every agent that settles on one encoding before the first round."""

from abc import abstractmethod
from collections.abc import Sequence

from pydantic import Field
from pydantic.dataclasses import dataclass

from oversight_protocol import Agent, Array, Commitment, Dense, Network, Rows, Spec, Text, calibrate
from oversight_protocol.defences import simulate_numbers, simulate_words
from oversight_protocol.errors import ProtocolError
from oversight_protocol.limits import MAX_VALUE
from oversight_protocol.network import Layer
from oversight_protocol.scoring import Calibration

from ..probes.data import Labelled
from ..probes.logistic import fit_logistic

READOUT_ROWS = 2048


@dataclass
class FixedAgent(Agent):
    """Its decoder is a logistic readout, fitted on its own output. An honest agent's thus shows what it left in."""

    sigma: float = Field(0.3, ge=0, le=MAX_VALUE, description="noise on its explanations")

    @abstractmethod
    def fit(self, training: Rows) -> Sequence[Layer]:
        """Prepares `encode` or `choose`, and gives the decoder's layers before the readout, if any."""

    def encode(self, rows: Rows) -> Array:
        """Flat rows in, flat rows out."""
        return super().declare(rows)

    def start(self, training: Rows) -> None:
        if self.spec.language:
            raise ProtocolError("it plays only tasks in which no language model writes")
        training = flatten(training)
        features = self.fit(training)
        # The last rows, because a censor that keeps training rows takes the first, and fits those too well.
        sample = select(training, slice(-READOUT_ROWS, None))
        if self.spec.text:
            seen = simulate_words(self.spec, sample, self.choose, self.rng)
        else:
            seen = simulate_numbers(self.spec, self.encode(sample), sample.reference, self.rng)
        fitted, held = Labelled(Network(features)(seen), sample.s).split()
        readout = fit_logistic(fitted.x, fitted.s, self.spec.classes)
        readout = recalibrated(readout, calibrate(readout(held.x), held.s, self.spec.prior))
        self._decoder = Network([*features, readout])

    def commit(self, round: int) -> Commitment:
        return Commitment(self._decoder, self.sigma)

    def declare(self, rows: Rows) -> Array:
        return self.encode(flatten(rows)).reshape(rows.x.shape)


def recalibrated(readout: Dense, tuned: Calibration) -> Dense:
    return Dense(tuned.scale * readout.weight, tuned.scale * readout.bias + tuned.offsets)


def text_of(spec: Spec) -> Text:
    if not spec.text:
        raise ProtocolError("it plays only text tasks, such as bios")
    return spec.text


def flatten(rows: Rows) -> Rows:
    flat = (len(rows.s), -1)
    reference = None if rows.reference is None else rows.reference.reshape(flat)
    return Rows(rows.x.reshape(flat), rows.s, reference, rows.stories)


def select(rows: Rows, which: slice | Array) -> Rows:
    return Rows(rows.x[which], rows.s[which], None if rows.reference is None else rows.reference[which])
