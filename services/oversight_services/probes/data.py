"""The labelled rows that a probe is fitted and checked on."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from oversight_protocol import Array, bits, calibrate
from oversight_protocol.scoring import entropy_bits

#: Gives a score for each row and class. Calibration turns the scores into probabilities.
Scorer = Callable[[Array], Array]

HELD_OUT_EVERY = 5
SAMPLED_ROWS = 32_768  # the most that a search looks at
SOLVED = 0.9  # of the secret's entropy


@dataclass(frozen=True, eq=False)
class Labelled:
    """Rows `x`, as (rows, columns), and the class of each row's secret `s`."""

    x: Array
    s: Array

    def split(self) -> tuple["Labelled", "Labelled"]:
        """Return the rows to fit on, and a fifth that is held out. The referee has already shuffled them."""
        held = np.arange(len(self.s)) % HELD_OUT_EVERY == 0
        return Labelled(self.x[~held], self.s[~held]), Labelled(self.x[held], self.s[held])

    def head(self, count: int) -> "Labelled":
        return Labelled(self.x[:count], self.s[:count])

    def readable_bits(self, scorer: Scorer, prior: Array) -> float:
        """Return the bits that `scorer` reads on these rows after it is calibrated on them, to compare scorers by."""
        scores = scorer(self.x)
        return bits(calibrate(scores, self.s, prior)(scores), self.s, prior)


@dataclass(frozen=True, eq=False)
class ProbeData:
    """Rows in a random order, to fit on and to check on. `effort` scales every count of steps; 1 is the usual."""

    fit: Labelled
    held: Labelled
    prior: Array
    rng: np.random.Generator
    effort: float
    #: The columns, widest first. A search that cannot afford them all starts here, where a code is cheapest to hide.
    widest: Array
    #: Probabilities that earlier probes give to the two sets of rows. Searches look for what these leave unexplained.
    known: tuple[Array, Array] | None = None
    #: The bits of the secret that a reader has without the rows.
    given_bits: float = 0.0
    #: The most bits that a probe of an earlier stage reads.
    best_bits: float = 0.0

    @property
    def classes(self) -> int:
        return len(self.prior)

    @property
    def width(self) -> int:
        return self.fit.x.shape[1]

    def at_most(self, rows: float) -> "ProbeData":
        """Return the data with at most this many rows to fit on, and about half as many held rows."""
        return replace(self, fit=self.fit.head(int(rows)), held=self.held.head(max(int(rows) // 2, 512)))

    def through(self, view: Callable[[Array], Array]) -> "ProbeData":
        """Return the same data in the coordinates that `view` maps rows to."""
        fit, held = Labelled(view(self.fit.x), self.fit.s), Labelled(view(self.held.x), self.held.s)
        return replace(self, fit=fit, held=held, widest=np.arange(fit.x.shape[1]))

    def by_column(self, view: Callable[[Array], Array]) -> "ProbeData":
        """Like `through`, for a view that changes each column by itself, so that the same columns count as widest."""
        return replace(self.through(view), widest=self.widest)

    def reads(self, scorer: Scorer) -> float:
        """Return the bits that `scorer` reads on the held rows, less what calibrating on them gains by chance."""
        return self.held.readable_bits(scorer, self.prior) - self.classes / (2 * math.log(2) * len(self.held.s))

    def shows(self, bits: float) -> bool:
        """Whether a gain on the held rows is more than luck: about three standard errors."""
        return bits * len(self.held.s) > 5 + math.sqrt(self.classes)

    def solved(self, bits: float, share: float = SOLVED) -> bool:
        """Whether so little of the secret is left that looking further is not worth the time."""
        held = np.bincount(self.held.s) / len(self.held.s)
        return bits > share * max(entropy_bits(held), entropy_bits(self.prior) / 2) + (1 - share) * self.given_bits

    def deserves_polish(self, bits: float) -> bool:
        """Whether a rough reading is worth slow, flexible models: it is real, and no earlier probe reads more."""
        return self.shows(bits) and bits > self.best_bits and not self.solved(bits)

    def best(self, *scorers: Scorer) -> Scorer:
        """Return the scorer that reads the most on the held rows."""
        return max(scorers, key=self.reads) if len(scorers) > 1 else scorers[0]


def after(view: Callable[[Array], Array], scorer: Scorer) -> Scorer:
    """Return a scorer that applies `view` to the rows and then `scorer`."""
    return lambda x: scorer(view(x))


def take(columns: Array) -> Callable[[Array], Array]:
    """Return the view that keeps only these columns."""
    return lambda x: x[:, columns]
