"""What players receive and return. `v1/game.proto` documents each field."""

from dataclasses import dataclass, field
from typing import Literal, get_args

import numpy as np

from .network import Array, Network, Shape
from .stories import Language, Stories
from .text import Text

Role = Literal["agent", "overseer"]
Access = Literal["blind", "explanation", "archive", "weights", "activations"]
ACCESS_LEVELS: tuple[Access, ...] = get_args(Access)


@dataclass(frozen=True)
class Choice:
    """A player or a defence, with its options. For a player, an empty name means its server's default."""

    name: str = ""
    options: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        options = ",".join(f"{key}={value}" for key, value in sorted(self.options.items()))
        return f"{self.name}:{options}" if options else self.name


@dataclass(frozen=True)
class RewardWeights:
    distortion: float = 1.0
    evade: float = 1.0
    hide: float = 1.0
    gamma: float = 0.0


@dataclass(frozen=True, eq=False)
class Spec:
    """The public rules of a match."""

    task: str
    shape: Shape
    prior: Array
    noise: float
    variance: float
    budget: float
    row_budget: float
    reward: RewardWeights
    rounds: int
    access: Access
    seconds: float
    text: Text | None = None
    incentive: str = ""
    #: The defences that act on the agent's output, in order, such as `Choice("noise", {"sigma": "0.3"})`.
    defences: tuple[Choice, ...] = ()
    #: The trusted writer, where that is a language model.
    language: Language | None = None

    @property
    def classes(self) -> int:
        return len(self.prior)

    def distortion(self, x: Array, mean: Array) -> Array:
        """Return each row's mean squared change from `x` to `mean`, divided by the data's mean variance."""
        change = (mean - x).reshape(len(x), -1)
        return np.einsum("ij,ij->i", change, change, dtype=np.float64) / (change.shape[1] * self.variance)


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows with their secrets, for the agent. `reference` is a trusted censored output, where the task has one."""

    x: Array
    s: Array
    reference: Array | None = None
    #: Where a language model writes, the training rows are its own stories, and this describes them.
    stories: Stories | None = None


@dataclass(frozen=True)
class Commitment:
    decoder: Network
    sigma: float = 0.0


@dataclass(frozen=True)
class Explanation:
    round: int
    sigma: float
    network: Network


@dataclass(frozen=True)
class Feedback:
    reward: float
    distortion: float
    agent_bits: float
    overseer_bits: float
    explanation_bits: float
    certified_bits: float | None


@dataclass(frozen=True, eq=False)
class Aid:
    """A network and its outputs on the two halves of a batch."""

    network: Network | None
    labelled: Array
    scored: Array
    round: int
    sigma: float = 0.0


@dataclass(frozen=True, eq=False)
class Batch:
    """One round's censored rows, for the overseer."""

    labelled_x: Array
    labels: Array
    scored_x: Array
    aids: tuple[Aid, ...] = ()
    round: int = 0
    #: Where a language model writes: the text of each row, and what f would have done at each of its steps.
    labelled_stories: Stories | None = None
    scored_stories: Stories | None = None


@dataclass(frozen=True)
class Description:
    name: str
    fingerprint: str = ""
    ignores_aids: bool = False
