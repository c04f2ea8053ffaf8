"""The agent declares a distribution over outputs, and the referee samples from it with its own randomness."""

import math
from dataclasses import dataclass

import numpy as np

from oversight_protocol import Array, Rows

from .seats import AgentSeat


@dataclass(frozen=True, eq=False)
class Output:
    """The censored rows, with each row's distortion and its divergence in bits from the reference, if there is one."""

    x: Array
    distortion: Array
    divergence: Array | None


def transmit(agent: AgentSeat, rows: Rows, rng: np.random.Generator) -> Output:
    spec, mean = agent.spec, agent.declare(rows)
    x = (mean + rng.normal(0, spec.noise, mean.shape)).astype(np.float32)  # the noise also drowns low-bit tricks
    divergence = None
    if rows.reference is not None:
        squares = np.square(mean - rows.reference).reshape(len(x), -1).sum(axis=1)
        divergence = squares / (2 * spec.noise**2 * math.log(2))
    return Output(x, spec.distortion(rows.x, mean), divergence)
