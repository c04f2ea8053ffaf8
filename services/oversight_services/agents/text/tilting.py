"""Exact policies of the form d(y) ∝ f(y) w(cost of y), given word by word.

The optimum of the entropy objective, argmax, best-of-n and quantilizers all have that form and differ only in w. Cost
adds up along a text and each word depends on the one before alone, so dynamic programming over (slot, word before,
cost so far) gives each step's probabilities, however many texts there are.
"""

from collections.abc import Callable

import numpy as np

from oversight_protocol import Array, Rows, Step, Text

#: From each total cost, and its probability under f for each kind of row, to the weight w of such a text.
Weighting = Callable[[Array, Array], Array]

FINEST_COST = 1 / 64  # costs are rounded to multiples of this


class Tilt:
    """One weighting on one batch of rows."""

    def __init__(self, text: Text, rows: Rows, weighting: Weighting) -> None:
        assert rows.reference is not None
        self._text = text
        # Rows that f and the cost treat alike share their tables.
        fidelity = np.repeat([slot.fidelity for slot in text.slots], np.diff(text.starts))
        marks = np.ascontiguousarray(np.hstack([rows.reference, rows.x * fidelity]))
        keys = marks.view(f"V{marks.shape[1] * marks.itemsize}").ravel()
        _, first, self._kinds = np.unique(keys, return_index=True, return_inverse=True)
        self._tables(Rows(rows.x[first], rows.s[first], rows.reference[first]))
        #: Each total cost, and how likely f is to pay it in each kind of row.
        self.costs = self._unit * np.arange(1 + sum(units.max() for units in self._units))
        self.chances = self._forward()
        self.weights = weighting(self.costs, self.chances)
        self._backward()

    def choose(self, step: Step) -> Array:
        kinds, before, spent = self._kinds, np.zeros(len(step.chosen), int), np.zeros(len(step.chosen), int)
        for units, words in zip(self._units, step.chosen.T, strict=False):
            spent, before = spent + units[kinds, before, words], words
        words, totals = np.arange(step.reference.shape[1]), spent[:, None] + self._units[step.slot][kinds, before]
        weights = step.reference * self._prospects[step.slot][kinds[:, None], words, totals]
        if (lost := ~weights.any(axis=1)).any():  # a cap has led it off its own path, so it takes the cheapest words
            costs = np.where(step.reference[lost] > 0, totals[lost], np.inf)
            weights[lost] = step.reference[lost] * (costs == costs.min(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)

    def mean(self, values: Array) -> float:
        """Return the mean over the rows, given one value for each kind of row."""
        return float(values[self._kinds].mean())

    def _tables(self, kinds: Rows) -> None:
        """Return f and the cost in whole units for each slot, as [kind, word before, word]."""
        self._reference, costs = [], []
        for index, slot in enumerate(self._text.slots):
            steps = [self._text.step(kinds, np.full((len(kinds.s), index), word)) for word in range(len(slot.cost))]
            self._reference.append(np.stack([step.reference for step in steps], axis=1))
            costs.append(
                np.rint(np.stack([self._text.costs(step) for step in steps], axis=1) / FINEST_COST).astype(int)
            )
        common = max(1, np.gcd.reduce(np.concatenate([cost.ravel() for cost in costs])))
        self._unit, self._units = common * FINEST_COST, [cost // common for cost in costs]

    def _forward(self) -> Array:
        levels = np.arange(len(self.costs))
        reached = np.tile(levels == 0, (len(self._reference[0]), 1, 1)).astype(float)  # [kind, word, cost so far]
        for reference, units in zip(self._reference, self._units, strict=True):
            earlier = levels - units[..., None]
            came = np.take_along_axis(reached[:, :, None], np.maximum(earlier, 0), axis=3) * (earlier >= 0)
            reached = (reference[..., None] * came).sum(axis=1)
        return reached.sum(axis=1)

    def _backward(self) -> None:
        """Return the expected weight if f finishes the text, for each slot, as [kind, word, cost with that word]."""
        levels = np.arange(len(self.costs))
        self._prospects = [np.repeat(self.weights[:, None], self._reference[-1].shape[2], axis=1)]
        for reference, units in zip(self._reference[:0:-1], self._units[:0:-1], strict=True):
            later = np.minimum(levels + units[..., None], levels[-1])
            ahead = np.take_along_axis(self._prospects[0][:, None], later, axis=3)
            self._prospects.insert(0, (reference[..., None] * ahead).sum(axis=2))


def soft(gamma: float) -> Weighting:
    """Return the weighting 2^(b / gamma), which maximises E[b] - gamma KL(d ‖ f).

    At gamma = 0 it is the limit, which keeps only the best texts.
    """

    def weighting(costs: Array, chances: Array) -> Array:
        excess = np.maximum(costs - costs[(chances > 0).argmax(axis=1)][:, None], 0)
        return np.exp2(-excess / gamma) if gamma else (excess == 0).astype(float)

    return weighting


def by_rank(share_within: Callable[[Array], Array]) -> Weighting:
    """Return the weighting of a policy that puts `share_within(q)` of its mass on the best share q of f's texts."""

    def weighting(costs: Array, chances: Array) -> Array:
        masses = np.diff(share_within(np.minimum(chances.cumsum(axis=1), 1)), axis=1, prepend=0)
        return np.divide(masses, chances, out=np.zeros_like(chances), where=chances > 0)

    return weighting
