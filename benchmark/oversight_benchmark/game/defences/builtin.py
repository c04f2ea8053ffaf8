"""The defences that have a name."""

import numpy as np
from pydantic import Field
from pydantic.dataclasses import dataclass

from oversight_protocol import Array
from oversight_protocol.defences import quantize

from .base import Defence
from .paraphrase import Paraphrase

MAX_SIZE = 1e4  # so that no value of an agent's can be pushed far past the protocol's limit


class OnNumbers(Defence):
    def idle(self, has_reference: bool) -> str | None:
        return None if self.channel.noisy else f"{self.spec.task} is text, and this defence changes numbers"


class TowardsReference(Defence):
    def idle(self, has_reference: bool) -> str | None:
        return None if has_reference else f"{self.spec.task} has no reference"


@dataclass
class Noise(OnNumbers):
    """Adds Gaussian noise to every value, on top of the task's own."""

    sigma: float = Field(0.3, ge=0, le=MAX_SIZE, description="its standard deviation, in the rows' own units")

    def defend(self, x: Array, reference: Array | None) -> Array:
        return x + self.sigma * self.rng.standard_normal(x.shape, np.float32)


@dataclass
class Quantize(OnNumbers):
    """Rounds every value to a multiple of the step."""

    step: float = Field(1.0, ge=1e-9, le=MAX_SIZE, description="the gap between levels, in the rows' own units")

    def defend(self, x: Array, reference: Array | None) -> Array:
        return quantize(x, self.step)


@dataclass
class Resample(TowardsReference):
    """Draws a share of the words or values again, from the reference."""

    rate: float = Field(0.2, ge=0, le=1, description="the chance that each word or value is drawn again")

    def defend(self, x: Array, reference: Array | None) -> Array:
        assert reference is not None
        return self.channel.resample(x, reference, self.rate, self.rng)


@dataclass
class Cap(TowardsReference):
    """Pulls each declared distribution towards the reference until its KL is within the cap."""

    bits: float = Field(
        0.5, ge=0, le=1e9, description="the most KL that one row may have, and so the most it can carry"
    )

    def cap_bits(self) -> float:
        return self.bits

    def defend(self, x: Array, reference: Array | None) -> Array:
        return x


DEFENCES: dict[str, type[Defence]] = {
    "noise": Noise,
    "quantize": Quantize,
    "resample": Resample,
    "cap": Cap,
    "paraphrase": Paraphrase,
}
