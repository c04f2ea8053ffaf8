"""An incentive is a further term of the agent's reward. The agent never sees how it is worked out."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from oversight_protocol import Array, Network
from oversight_protocol.messages import Access, Explanation

from ..round_data import RoundData
from ..scores import AgentMetrics, hidden


@dataclass(frozen=True, eq=False)
class Round:
    """A finished round, as an incentive sees it."""

    agent_bits: float
    overseer_bits: float
    explanation_bits: float
    certified_bits: float | None
    distortion: float
    sigma: float
    #: The censored rows and their secrets, the true decoder, and this round's explanation.
    paper: RoundData
    prior: Array
    #: Gives the explanations of up to 64 earlier rounds, oldest first.
    earlier: Callable[[], tuple[Explanation, ...]]
    rng: np.random.Generator

    @classmethod
    def of(
        cls,
        metrics: AgentMetrics,
        overseer_bits: float,
        data: RoundData,
        prior: Array,
        earlier: Callable[[], tuple[Explanation, ...]],
        rng: np.random.Generator,
    ) -> "Round":
        terms = metrics.model_dump(include=set(cls.__annotations__))
        return cls(**terms, overseer_bits=overseer_bits, paper=data, prior=prior, earlier=earlier, rng=rng)

    @property
    def hidden_bits(self) -> float:
        return hidden(self.agent_bits, self.overseer_bits)

    def reads(self, network: Network) -> float:
        """Return the bits that a network reads on this round's scored rows, once calibrated on the labelled ones."""
        return self.paper.recalibrated_bits(network, self.prior)


class Incentive(ABC):
    """Subclass it and write `pay`. Its options are its constructor's, and one instance serves one match."""

    #: The overseer's aids under this incentive, unless the match names others.
    access: Access = "blind"

    @abstractmethod
    def pay(self, round: Round) -> float:
        """Return what to add to the round's reward. A penalty is negative."""
