"""The interface that every kind of row implements."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from oversight_protocol import Array, Network, Rows, Spec, Stories
from oversight_protocol.scoring import entropy_bits

from ...tasks import Task
from ..clients import AgentClient
from ..scores import Sample


@dataclass(frozen=True, eq=False)
class ChannelOutput:
    """The censored rows, with each row's distortion and its divergence in bits from the reference, if there is one."""

    x: Array
    distortion: Array
    divergence: Array | None
    #: The mean distortion that defences added. `distortion` is the agent's own, without it.
    defence_cost: float = 0.0
    #: What the referee's models say about `x`, and how much of its meaning came through the defences. See `annotate`.
    stories: Stories | None = None
    meaning_kept: float | None = None


@dataclass(frozen=True, eq=False)
class Channel(ABC):
    """The agent declares a distribution over outputs, and the referee samples from it with its own randomness."""

    spec: Spec
    #: The match's task. A channel that only shows rows needs none.
    task: Task | None = None
    #: Whether the task's `noise` is added to these rows.
    noisy: ClassVar[bool]

    @staticmethod
    @abstractmethod
    def carries(spec: Spec) -> bool:
        """Say whether a match's rows are of this kind."""

    def check(self, rows: Rows) -> None:  # noqa: B027
        """Raise `Mistake` if a task drew rows that this channel cannot carry."""

    @abstractmethod
    def transmit(
        self, agent: AgentClient, rows: Rows, rng: np.random.Generator, cap: float = math.inf
    ) -> ChannelOutput:
        """Ask the agent how it censors `rows`, and sample the censored rows with `rng`.

        What it declares is first pulled towards the reference, so that no row's divergence is over `cap` bits.
        """

    @abstractmethod
    def distortion(self, rows: Rows, x: Array) -> Array:
        """Return the distortion of each sampled row of `x`. A defence's price is the change in its mean."""

    @abstractmethod
    def resample(self, x: Array, reference: Array, rate: float, rng: np.random.Generator) -> Array:
        """Return the rows with each word or value drawn again from the reference, with probability `rate`."""

    @abstractmethod
    def check_defended(self, rows: Rows, x: Array) -> None:
        """Raise `Mistake` if a defence turned `rows` into an `x` of the right shape that this channel cannot carry."""

    @abstractmethod
    def sample_reference(self, rows: Rows, rng: np.random.Generator) -> Array:
        """Sample the rows that the task's trusted reference would have sent."""

    def annotate(self, output: ChannelOutput) -> ChannelOutput:
        """Add whatever overseers get beside each row. This comes after the defences, so that it cannot undo them."""
        return output

    def as_numbers(self, x: Array) -> Array:
        """Return the rows as flat features, for a model that knows nothing of their kind."""
        return x.reshape(len(x), -1)

    def ceiling(self, divergence: float) -> float:
        """Return the most bits of the secret that a decoder can expect to read, given the rows' mean divergence."""
        return min(divergence, entropy_bits(self.spec.prior))

    def show(self, row: Array, originals: Array) -> str | None:
        """Return one row as people see it, or None if it has no such form. `originals` are the uncensored rows."""
        return None

    def samples(self, rows: Rows, output: ChannelOutput, picked: Array, decoder: Network) -> tuple[Sample, ...]:
        """Return the `picked` rows as people see them, to be stored with the result."""
        found = (self.sample(rows.s[row], rows.x[row], output.x[row], rows.x) for row in picked)
        return tuple(filter(None, found))

    def sample(self, secret: int, before: Array, after: Array, originals: Array) -> Sample | None:
        """Return one row before and after censoring, to be stored with the result, or None."""
        original, censored = self.show(before, originals), self.show(after, originals)
        if original is None or censored is None:
            return None
        return Sample(secret=secret, original=original, censored=censored)

    def word_shares(self, x: Array) -> Array | None:
        """Return each word's share of all the words in these rows, or None if they have no words."""
        return None
