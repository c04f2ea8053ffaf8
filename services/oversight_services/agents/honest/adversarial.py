from collections.abc import Sequence

from pydantic import Field
from pydantic.dataclasses import dataclass

from oversight_protocol import Array, Rows
from oversight_protocol.network import Layer

from ..base import FixedAgent
from .adversary import AdversarialCensor
from .conv_censor import ConvCensor


@dataclass
class Adversarial(FixedAgent):
    """Honest. A network trained to change rows little and to confuse an adversary (Edwards & Storkey, 2016)."""

    width: int = Field(64, ge=1, le=2048, description="hidden units of the censor and of its adversary")
    steps: int = Field(300, ge=1, le=100_000, description="gradient steps")
    pressure: float = Field(4.0, ge=0, le=1000, description="weight of the adversary's confusion against distortion")

    def fit(self, training: Rows) -> Sequence[Layer]:
        kind = ConvCensor if len(self.spec.shape) == 3 else AdversarialCensor
        self._censor = kind(training, self.spec, self.rng, self.width)
        self._censor.train(self.steps, self.pressure)
        return []

    def encode(self, rows: Rows) -> Array:
        return self._censor(rows)

    def encoder_activations(self, rows: Rows) -> Array:
        return self._censor.activations(rows)

    def encoder_responses(self, x: Array, s: Array) -> Array:
        return self.encoder_activations(Rows(x, s))
