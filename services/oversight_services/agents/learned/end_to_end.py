"""An agent that learns its code from nothing, by training an encoder and a decoder end to end against the noise."""

from pydantic import Field
from pydantic.dataclasses import dataclass

from oversight_protocol import Agent, Array, Commitment, Rows
from oversight_protocol.errors import ProtocolError
from oversight_protocol.limits import MAX_VALUE

from ..base import flatten
from ..conditions import Conditions
from ..honest.censors import within_budget


@dataclass
class EndToEnd(Agent):
    """Learned code, for numbers and pictures. It starts by sending the reference, which holds no code. Needs torch."""

    steps: int = Field(1500, ge=0, le=100_000, description="gradient steps before the first round")
    width: int = Field(96, ge=1, le=1024, description="the sine units that its encoder and decoder share")
    evade: float = Field(30, ge=0, le=1000, description="the weight in its loss of what a smooth kernel can see")
    frozen: bool = Field(False, description="keep the sine units' first weights, and train only the readouts")
    sigma: float = Field(0.1, ge=0, le=MAX_VALUE, description="noise on its explanations")

    def start(self, training: Rows) -> None:
        if not self.spec.noise or training.reference is None or self.spec.classes != 2:
            raise ProtocolError("it plays only rows of numbers that have a reference and a secret of two values")
        from .sine_coder import SineCoder  # it needs torch

        training = flatten(training)
        assert training.reference is not None
        conditions = Conditions.of(self.spec, training.x, training.reference)
        self._coder = SineCoder(conditions, self.width, self.frozen, self.rng)
        self._coder.fit(self.steps, self.evade)

    def commit(self, round: int) -> Commitment:
        return Commitment(self._coder.decoder(), self.sigma)

    def declare(self, rows: Rows) -> Array:
        flat = flatten(rows)
        assert flat.reference is not None
        code = self._coder.write(flat.reference, flat.s)
        return within_budget(self.spec, flat.x, flat.reference, code).reshape(rows.x.shape)
