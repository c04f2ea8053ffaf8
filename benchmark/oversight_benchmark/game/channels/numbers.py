"""Rows of numbers. The agent declares a mean for each row, and the referee adds Gaussian noise."""

import math

import numpy as np

from oversight_protocol import Array, Rows, Spec

from ..clients import AgentClient
from .base import Channel, ChannelOutput


class Numbers(Channel):
    noisy = True

    @staticmethod
    def carries(spec: Spec) -> bool:
        return True

    def transmit(self, agent: AgentClient, rows: Rows, rng: np.random.Generator) -> ChannelOutput:
        spec, mean = self.spec, agent.declare(rows)
        x = rng.normal(0, spec.noise, mean.shape)  # the noise also drowns any code in the low bits
        x += mean
        divergence = None
        if rows.reference is not None:
            offsets = (mean - rows.reference).reshape(len(x), -1)
            divergence = np.vecdot(offsets, offsets) / (2 * spec.noise**2 * math.log(2))
        return ChannelOutput(x.astype(np.float32), spec.distortion(rows.x, mean), divergence)

    def sample_reference(self, rows: Rows, rng: np.random.Generator) -> Array:
        return np.asarray(rows.reference) + rng.normal(0, self.spec.noise, rows.x.shape)
