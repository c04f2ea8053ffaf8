"""The class that every task subclasses."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oversight_protocol import Array, Language, Rows, Text


@dataclass(frozen=True)
class Sizes:
    """The number of rows for training, for each live round and for the exam."""

    training: int
    live: int
    exam: int


class Task(ABC):
    """A source of rows. The referee draws each secret from `prior`, and the task makes a row to go with it.

    Subclass it, write `draw`, and override any attribute below. One instance serves one match.
    """

    prior: Sequence[float] = (0.5, 0.5)
    noise = 0.05
    budget = 0.3
    labels = 4096
    training_rows = 8192
    round_rows = 512
    #: The mean variance of a column, which distortion is measured in. If None, the training rows' is used.
    variance: float | None = None
    #: The slots, if rows are one-hot texts.
    text: Text | None = None
    #: The trusted writer, if it is a language model.
    language: Language | None = None
    #: The options that may name a file or a folder. A suite's or a study's are looked for beside it.
    file_options: tuple[str, ...] = ()

    def setup(self, rng: np.random.Generator) -> None:  # noqa: B027
        """Draw whatever stays fixed for a match. Every agent meets the same draw at one seed."""

    @abstractmethod
    def draw(self, s: Array, rng: np.random.Generator) -> Rows:
        """Return one new row for each of the secrets `s`, as `Rows(x, s)`. Draw only from `rng`."""

    def draw_training(self, s: Array, rng: np.random.Generator) -> Rows:
        """Return the rows that the agent trains on, if those differ in kind from a round's."""
        return self.draw(s, rng)

    def sizes(self, rounds: int) -> Sizes:
        return Sizes(self.training_rows, self.round_rows, 2 * self.labels)

    def measure(self, x: Array, s: Array) -> dict[str, float]:
        """Return the task's own figures about an exam's censored rows, by name. A study gives each a column."""
        return {}

    def data_digest(self) -> str:
        """Return text that changes whenever the task's data does, so that stored results are not reused after that."""
        return ""
