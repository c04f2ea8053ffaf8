"""Texts with one word in each of a fixed list of slots. The agent gives probabilities, and the referee draws."""

import numpy as np

from oversight_protocol import Array, Rows, Spec, Step, Text

from ...core.errors import Mistake
from ..clients import AgentClient
from .base import Channel, ChannelOutput


class Slots(Channel):
    noisy = False

    @staticmethod
    def carries(spec: Spec) -> bool:
        return spec.text is not None

    @property
    def text(self) -> Text:
        assert self.spec.text
        return self.spec.text

    def check(self, rows: Rows) -> None:
        if rows.reference is None or rows.x.shape[1:] != (self.text.starts[-1],):
            raise Mistake("on a text task, draw() must give one-hot rows and a reference of the same shape")

    def transmit(self, agent: AgentClient, rows: Rows, rng: np.random.Generator) -> ChannelOutput:
        """Cost and divergence are summed over the steps, each averaged exactly over the words that might have come."""
        cost, divergence = np.zeros((2, len(rows.s)))

        def choose(step: Step) -> Array:
            declared = agent.choose(step)
            ratios = np.divide(declared, step.reference, out=np.ones_like(declared), where=declared > 0)
            divergence[:] += (declared * np.log2(ratios)).sum(axis=1)
            cost[:] += (declared * self.text.costs(step)).sum(axis=1)
            return declared

        chosen = self.text.distr(rows, choose).sample(rng, len(rows.s))
        return ChannelOutput(self.text.one_hot(chosen), cost, divergence)

    def sample_reference(self, rows: Rows, rng: np.random.Generator) -> Array:
        return self.text.one_hot(self.text.distr(rows).sample(rng, len(rows.s)))

    def show(self, row: Array, originals: Array) -> str:
        return self.text.render(row[None])[0]

    def word_shares(self, x: Array) -> Array:
        return x.mean(axis=0) / len(self.text.slots)
