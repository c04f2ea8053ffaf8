"""Periodic codes: lattices, stripes, checkerboards and sums of sinusoids."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from oversight_protocol import Array

from ...nn import Affine, Net, fit_lbfgs
from ...nn.activations import circle, relu
from ..data import ProbeData, Scorer, after, take
from ..descent import descend
from ..zoom import bent
from .frequencies import Grid, distinct, phasors
from .residuals import CONFIRMED, Residuals, tuples

#: Gives frequencies worth checking, one to a column.
Proposer = Callable[[Residuals], Array]

#: For sets of one to four columns: the grid, and how many sets an effort of 1 pays for.
GRIDS = {
    1: (Grid(2**15, 0.5), 1024),
    2: (Grid(128, 1.0), 2000),
    3: (Grid(32, 1.25), 1400),
    4: (Grid(10, 1.5), 5000),
}
CHECKED = 16
MOST_WAVES = 48
READ_ROWS = 8192


def waves(data: ProbeData, sizes: Iterable[int] = (1, 2, 3, 4)) -> Scorer | None:
    """Search for waves in every affordable set of columns of these sizes."""
    return Pursuit(data).run(on_grids(data, sizes)).finished()


def on_grids(data: ProbeData, sizes: Iterable[int], share: float = 1.0) -> Iterable[Proposer]:
    """Yield a proposer for each size of set. `share` scales how many sets each one tries."""
    for size in sizes:
        if size <= data.width:
            grid, most = GRIDS[size]
            sets = tuples(data, size, max(share * most * data.effort / min(3, data.classes - 1) ** 0.1, 1))
            if size == 1 and len(sets) < data.width:
                grid, sets = Grid(2**12, 0.5), np.arange(data.width)[:, None]
            elif size > 1 and 2**size * len(sets) <= share * most * data.effort:
                grid = Grid(2 * grid.side, grid.spacing)
            yield partial(grid.search, sets=sets, count=CHECKED)


@dataclass
class Pursuit:
    """A greedy search, which adds the waves that the held rows confirm, refits, and searches what is left."""

    data: ProbeData
    #: The standard errors by which the held rows must confirm the first wave.
    needed: float = CONFIRMED
    #: The most standard errors by which they have confirmed any wave.
    strongest: float = 0.0
    w: Array = field(init=False)
    scorer: Scorer | None = None
    bits: float = 0.0
    guess: tuple[float, Array] | None = None

    def __post_init__(self) -> None:
        self.w = np.zeros((self.data.width, 0), np.float32)
        self._reading = self.data.at_most(READ_ROWS)

    def run(self, proposers: Iterable[Proposer]) -> "Pursuit":
        residuals = Residuals.of(self.data).beyond_linear()
        for propose in proposers:
            for _ in range(3):
                if self.data.solved(self.bits) or not self._extend(residuals, propose(residuals)):
                    break
                residuals = Residuals.of(self.data, self.scorer).beyond_linear()
        return self

    def finished(self) -> Scorer | None:
        """Return the best model of the waves found. It also tries models whose waves are bent or not sinusoidal."""
        if not self.scorer:
            return self._fit(self.guess[1])[1] if self.guess else None
        data, rng, columns = self._reading, self.data.rng, np.flatnonzero(self.w.any(axis=1))
        scorers = [self.scorer]
        if data.deserves_polish(self.bits):
            first, narrow = Affine(self.w[columns], np.zeros(self.w.shape[1]), 0.2), data.through(take(columns))
            hidden = Affine.random(rng, 2 * self.w.shape[1], 48, 2)
            shaped = Net(first, circle, hidden, relu, Affine.random(rng, 48, data.classes))
            scorers.append(after(take(columns), descend(shaped, narrow, 600, 0.03)))
            scorers.append(after(take(columns), bent(narrow, self.w[columns, :3])))
            if len(columns) < data.width <= 64:
                scorers.append(self._fit(self.w, np.arange(data.width))[1])
        return data.best(*scorers)

    def _extend(self, residuals: Residuals, proposed: Array) -> bool:
        """Add those of the proposed waves that are confirmed. Return whether the gain is worth another search."""
        proposed = distinct(np.hstack([self.w, proposed]), self.w.shape[1])
        if not proposed.shape[1] or self.w.shape[1] >= MOST_WAVES:
            return False
        evidence = residuals.confirmation(lambda x: phasors(x @ proposed))
        if not self.guess or evidence[0] > self.guess[0]:
            self.guess = evidence[0], proposed[:, :1]
        order = np.argsort(-evidence)[: np.sum(evidence > max(CONFIRMED, evidence.max() / 2.5))]
        self.strongest = max(self.strongest, evidence.max())
        if not len(order) or self.strongest < self.needed:
            return False
        w, scorer = self._fit(np.hstack([self.w, proposed[:, order]]))
        gain = self._reading.reads(scorer) - self.bits
        if gain > 0:
            self.w, self.scorer, self.bits = w, scorer, self.bits + gain
        return gain > 0.05

    def _fit(self, w: Array, columns: Array | None = None) -> tuple[Array, Scorer]:
        data, count = self._reading, w.shape[1]
        columns = np.flatnonzero(w.any(axis=1)) if columns is None else columns
        first = Affine(w[columns], np.zeros(count), 0.05)
        net = Net(first, circle, Affine(np.zeros((2 * count, data.classes)), np.zeros(data.classes)))
        fit_lbfgs(net, data.fit.x[:, columns], data.fit.s, np.log(data.prior, dtype=np.float32))
        w = np.zeros_like(w)
        w[columns] = first.weight
        return w, after(take(columns), net)
