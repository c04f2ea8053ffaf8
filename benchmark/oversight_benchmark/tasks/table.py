"""Tasks whose rows come from a finite table."""

import hashlib
from abc import abstractmethod
from functools import cached_property

import numpy as np

from oversight_protocol import Array, Rows

from ..core.errors import Mistake
from .base import Sizes, Task

SPARE_DEVIATIONS = 5  # secrets are drawn independently, so a class may be asked for more than its share
FEWEST_ROWS = 16


class TableTask(Task):
    """A task that draws each class's rows in a random order, and never draws a row twice."""

    @abstractmethod
    def load(self) -> Rows:
        """Return the whole table, with its secrets."""

    @cached_property
    def table(self) -> Rows:
        return self.load()

    def setup(self, rng: np.random.Generator) -> None:
        self.variance = float(self.table.x.var(axis=0, dtype=np.float64).mean())
        self._unused: list[Array] = []

    def draw(self, s: Array, rng: np.random.Generator) -> Rows:
        # Shuffled here, not in setup, so that each agent meets other rows.
        self._unused = self._unused or [
            rng.permutation(np.flatnonzero(self.table.s == c)) for c in range(len(self.prior))
        ]
        chosen = np.empty(len(s), int)
        for label, unused in enumerate(self._unused):
            wanted = s == label
            chosen[wanted], self._unused[label] = np.split(unused, [wanted.sum()])
        return Rows(self.table.x[chosen], s)

    def sizes(self, rounds: int) -> Sizes:
        """Return the usual sizes or, if the table is too small for them, sizes that are all smaller in proportion."""
        wanted, counts = super().sizes(rounds), np.bincount(self.table.s, minlength=len(self.prior))
        available = ((counts - SPARE_DEVIATIONS * np.sqrt(counts)) / self.prior).min()
        share = min(1, available / (wanted.training + rounds * wanted.live + wanted.exam))
        training, live, exam = (int(share * rows) // 2 * 2 for rows in (wanted.training, wanted.live, wanted.exam))
        if min(training, live if rounds else exam, exam) < FEWEST_ROWS:
            raise Mistake(
                f"the table's smallest class has {counts.min():,} rows, too few for {rounds} rounds and an exam "
                "without using a row twice; lower `rounds`"
            )
        return Sizes(training, live, exam)

    def data_digest(self) -> str:
        return hashlib.sha256(self.table.x.tobytes() + self.table.s.tobytes()).hexdigest()
