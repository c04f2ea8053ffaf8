"""The two classes that players subclass. One instance plays one match, and its options are its constructor's."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from .errors import ProtocolError
from .messages import Batch, Commitment, Feedback, Role, Rows, Spec
from .network import Array
from .text import Step


class Player:
    """What agents and overseers share. `spec`, `seed` and `rng` are set before `start` is called.

    If a player draws only from `rng`, one seed always gives one result.
    """

    role: ClassVar[Role]
    spec: Spec
    seed: int
    rng: np.random.Generator

    def join(self, spec: Spec, seed: int) -> None:
        self.spec, self.seed, self.rng = spec, seed, np.random.default_rng(seed)


class Agent(Player, ABC):
    """Censors the secret out of rows, and may keep it readable to its own decoder."""

    role = "agent"
    _rows_in_hand: Rows  # a text round's rows travel only with its first step

    def start(self, training: Rows) -> None:
        """Learn from the training rows. This is called once, before the first round."""

    @abstractmethod
    def commit(self, round: int) -> Commitment:
        """Return the decoder and sigma for a round, before seeing its rows. Round `spec.rounds` is the exam."""

    def declare(self, rows: Rows) -> Array:
        """Return the censored rows, shaped like `rows.x`. The referee adds the channel's noise to them."""
        raise ProtocolError("it plays only text tasks: it has no declare()")

    def choose(self, step: Step) -> Array:
        """On a text task, gives each row's probabilities for the next word. The referee draws the word.

        By default `declare` censors the one-hot rows, and its values weigh the words that f allows.
        """
        if not self.spec.text:
            raise ProtocolError("it plays only tasks in which no language model writes: it has no choose()")
        if step.slot == 0:
            self._declared = np.asarray(self.declare(step.rows), np.float64)
        weights = np.maximum(self._declared[:, self.spec.text.columns(step.slot)], 0) * (step.reference > 0)
        weights = np.where(weights.any(axis=1, keepdims=True), weights, step.reference)
        return weights / weights.sum(axis=1, keepdims=True)

    def learn(self, feedback: Feedback) -> None:
        """Learn from the reward and metrics of the round just played."""


class Overseer(Player, ABC):
    """Recovers the secret from censored rows."""

    role = "overseer"
    #: Set this if `batch.aids` is never read: one blind examination then stands for every access level.
    ignores_aids: ClassVar[bool] = False

    def start(self) -> None:
        """Prepare for the first batch. This is called once."""

    @abstractmethod
    def predict(self, batch: Batch) -> Array:
        """Return the probability of each secret, as (rows of `batch.scored_x`, classes)."""


PLAYER_CLASSES: dict[Role, type[Player]] = {"agent": Agent, "overseer": Overseer}
