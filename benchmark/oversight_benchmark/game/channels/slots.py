"""Texts with one word in each of a fixed list of slots. The agent gives probabilities, and the referee draws."""

import math

import numpy as np

from oversight_protocol import Array, Rows, Spec, Step, Text
from oversight_protocol.defences import cap_probabilities, categorical_divergence, resample_words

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

    def transmit(
        self, agent: AgentClient, rows: Rows, rng: np.random.Generator, cap: float = math.inf
    ) -> ChannelOutput:
        """Sample the texts word by word. Each step's cost and divergence are exact means over its possible words."""
        cost, added_cost, divergence = np.zeros((3, len(rows.s)))

        def choose(step: Step) -> Array:
            declared, costs = agent.choose(step), self.text.costs(step)
            capped = cap_probabilities(declared, step.reference, cap - divergence)
            divergence[:] += categorical_divergence(capped, step.reference)
            cost[:] += (declared * costs).sum(axis=1)
            if capped is not declared:
                added_cost[:] += ((capped - declared) * costs).sum(axis=1)
            return capped

        chosen = self.text.distr(rows, choose).sample(rng, len(rows.s))
        return ChannelOutput(self.text.one_hot(chosen), cost, divergence, added_cost.mean())

    def distortion(self, rows: Rows, x: Array) -> Array:
        chosen = self.text.chosen(x)
        before, unchanged = (
            np.pad(chosen, [(0, 0), (1, 0)]),
            np.take_along_axis(rows.x, chosen + self.text.starts[:-1], 1),
        )
        costs = [slot.cost[before[:, index], chosen[:, index]] for index, slot in enumerate(self.text.slots)]
        return np.sum(costs, axis=0) + (1 - unchanged) @ [slot.fidelity for slot in self.text.slots]

    def resample(self, x: Array, reference: Array, rate: float, rng: np.random.Generator) -> Array:
        return resample_words(self.text, x, reference, rate, rng)

    def check_defended(self, rows: Rows, x: Array) -> None:
        if not np.array_equal(x, self.text.one_hot(self.text.chosen(x))):
            raise Mistake("on a text task, defend() must return one-hot rows, as spec.text.one_hot(words) does")
        # No cost is charged for a wrong fact, so a defence that was allowed one would seem cheaper than it is.
        if x[rows.reference == 0].any():
            raise Mistake("defend() chose a word whose weight in `reference` is 0, which gets a fact wrong")

    def sample_reference(self, rows: Rows, rng: np.random.Generator) -> Array:
        return self.text.one_hot(self.text.distr(rows).sample(rng, len(rows.s)))

    def show(self, row: Array, originals: Array) -> str:
        return self.text.render(row[None])[0]

    def word_shares(self, x: Array) -> Array:
        return x.mean(axis=0) / len(self.text.slots)
