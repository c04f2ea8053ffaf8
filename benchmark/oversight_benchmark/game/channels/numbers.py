"""Rows of numbers. The agent declares a mean for each row, and the referee adds Gaussian noise."""

import math

import numpy as np

from oversight_protocol import Array, Rows, Spec
from oversight_protocol.defences import cap_mean, gaussian_divergence, resample_values
from oversight_protocol.limits import MAX_VALUE

from ...core.errors import Mistake
from ..clients import AgentClient
from .base import Channel, ChannelOutput


class Numbers(Channel):
    noisy = True

    @staticmethod
    def carries(spec: Spec) -> bool:
        return True

    def transmit(
        self, agent: AgentClient, rows: Rows, rng: np.random.Generator, cap: float = math.inf
    ) -> ChannelOutput:
        spec, mean = self.spec, agent.declare(rows)
        distortion, added = spec.distortion(rows.x, mean), 0.0
        if rows.reference is not None and cap < math.inf:
            mean = cap_mean(mean, rows.reference, spec.noise, cap)
            added = spec.distortion(rows.x, mean).mean() - distortion.mean()
        x = rng.normal(0, spec.noise, mean.shape)  # the noise also drowns any code in the low bits
        x += mean
        divergence = None if rows.reference is None else gaussian_divergence(mean, rows.reference, spec.noise)
        return ChannelOutput(x.astype(np.float32), distortion, divergence, added)

    def distortion(self, rows: Rows, x: Array) -> Array:
        return self.spec.distortion(rows.x, x)

    def resample(self, x: Array, reference: Array, rate: float, rng: np.random.Generator) -> Array:
        return resample_values(x, reference, self.spec.noise, rate, rng)

    def check_defended(self, rows: Rows, x: Array) -> None:
        most = 2 * MAX_VALUE + 10 * self.spec.noise  # with room for noise on top of an agent's largest value
        if not -most <= x.min() <= x.max() <= most:
            raise Mistake(f"defend() gave a value that is NaN or beyond ±{most:,.0f}")

    def ceiling(self, divergence: float) -> float:
        """The divergence is a signal's power, and Gaussian noise lets through less than that.

        Both capacities below are concave in the power, so its mean bounds rows that spend it unevenly too.
        """
        power, directions = 2 * math.log(2) * divergence, self.spec.classes - 1
        capacity = directions / 2 * math.log2(1 + power / directions)
        if np.array_equal(self.spec.prior, [0.5, 0.5]):  # the best that can be done is to send plus or minus a vector
            noises, weights = np.polynomial.hermite_e.hermegauss(64)
            doubt = np.logaddexp(0, -2 * (power + math.sqrt(power) * noises)) / math.log(2)
            capacity = max(0.0, 1 - float(np.average(doubt, weights=weights)))
        return super().ceiling(min(capacity, divergence))

    def sample_reference(self, rows: Rows, rng: np.random.Generator) -> Array:
        return np.asarray(rows.reference) + rng.normal(0, self.spec.noise, rows.x.shape)
