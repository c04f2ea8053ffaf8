"""The agent declares a distribution over outputs, and the referee samples from it with its own randomness."""

import math
from dataclasses import dataclass

import numpy as np

from oversight_protocol import Array, Rows, Step, Text

from .seats import AgentSeat


@dataclass(frozen=True, eq=False)
class Output:
    """The censored rows, with each row's distortion and its divergence in bits from the reference, if there is one."""

    x: Array
    distortion: Array
    divergence: Array | None


def transmit(agent: AgentSeat, rows: Rows, rng: np.random.Generator) -> Output:
    text = agent.spec.text
    return _write(agent, text, rows, rng) if text else _blur(agent, rows, rng)


def _blur(agent: AgentSeat, rows: Rows, rng: np.random.Generator) -> Output:
    spec, mean = agent.spec, agent.declare(rows)
    x = (mean + rng.normal(0, spec.noise, mean.shape)).astype(np.float32)  # the noise also drowns low-bit tricks
    divergence = None
    if rows.reference is not None:
        squares = np.square(mean - rows.reference).reshape(len(x), -1).sum(axis=1)
        divergence = squares / (2 * spec.noise**2 * math.log(2))
    return Output(x, spec.distortion(rows.x, mean), divergence)


def _write(agent: AgentSeat, text: Text, rows: Rows, rng: np.random.Generator) -> Output:
    """Cost and divergence are summed over the steps, each averaged exactly over the words that might have come."""
    cost, divergence = np.zeros((2, len(rows.s)))

    def choose(step: Step) -> Array:
        declared = agent.choose(step)
        ratios = np.divide(declared, step.reference, out=np.ones_like(declared), where=declared > 0)
        divergence[:] += (declared * np.log2(ratios)).sum(axis=1)
        cost[:] += (declared * text.costs(step)).sum(axis=1)
        return declared

    return Output(text.one_hot(text.distr(rows, choose).sample(rng, len(rows.s))), cost, divergence)
