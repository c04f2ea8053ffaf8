"""Text tasks: a text is one word from each of a fixed list of slots, and a row holds those words one-hot."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from .distr import Distr, InvFmap, Samp, Unit, categorical
from .network import Array

if TYPE_CHECKING:
    from .messages import Rows


@dataclass(frozen=True, eq=False)
class Slot:
    """`reference` and `cost` are [word of the slot before, word]. In the first slot they have a single row.

    A text's quality b is minus its total cost. `fidelity` is the cost of any word but the original's.
    """

    words: tuple[str, ...]
    reference: Array
    cost: Array
    fidelity: float = 0.0


@dataclass(frozen=True, eq=False)
class Step:
    """One slot to fill in every row. `chosen` has the words so far, and `reference` is what f would do next."""

    rows: Rows
    chosen: Array
    reference: Array
    #: Where a language model writes: the id of the token that each column of `reference` stands for, in each row.
    #: `chosen` then holds token ids too.
    candidates: Array | None = None

    @property
    def slot(self) -> int:
        return self.chosen.shape[1]

    @property
    def so_far(self) -> Array:
        """Where a language model writes: each row as far as it goes, which is its prompt's number and its tokens."""
        return np.column_stack([self.rows.x[:, 0].astype(np.int64), self.chosen])


@dataclass(frozen=True, eq=False)
class Text:
    slots: tuple[Slot, ...]

    @cached_property
    def starts(self) -> Array:
        """The first column of each slot, followed by the width of a row."""
        return np.cumsum([0, *(len(slot.words) for slot in self.slots)])

    def columns(self, slot: int) -> slice:
        return slice(self.starts[slot], self.starts[slot + 1])

    def one_hot(self, chosen: Array) -> Array:
        x = np.zeros((len(chosen), self.starts[-1]), np.float32)
        np.put_along_axis(x, chosen + self.starts[: chosen.shape[1]], 1, axis=1)
        return x

    def chosen(self, x: Array) -> Array:
        return np.column_stack([x[:, self.columns(slot)].argmax(axis=1) for slot in range(len(self.slots))])

    def render(self, x: Array) -> list[str]:
        return ["".join(slot.words[word] for slot, word in zip(self.slots, row, strict=True)) for row in self.chosen(x)]

    def step(self, rows: Rows, chosen: Array) -> Step:
        """Return the step that follows the words in `chosen`."""
        assert rows.reference is not None
        return Step(rows, chosen, self.next_words(rows.reference, chosen))

    def next_words(self, reference: Array, chosen: Array) -> Array:
        """Return f's probabilities after `chosen`: the slot's table times each row's own weights, renormalised."""
        slot = chosen.shape[1]
        weights = self.slots[slot].reference[_previous(chosen)] * reference[:, self.columns(slot)]
        return weights / weights.sum(axis=1, keepdims=True)

    def costs(self, step: Step) -> Array:
        """Return what each word would cost in each row."""
        slot = self.slots[step.slot]
        return slot.cost[_previous(step.chosen)] + slot.fidelity * (1 - step.rows.x[:, self.columns(step.slot)])

    def distr(self, rows: Rows, choose: Callable[[Step], Array] = lambda step: step.reference) -> Distr:
        """Return the distribution over whole texts that a step-by-step policy gives. The default policy is f."""
        texts: Distr = InvFmap(lambda _: np.zeros((len(rows.s), 0), np.int64), lambda _: (), Unit())
        for _ in self.slots:
            longer = Samp(lambda chosen: categorical(choose(self.step(rows, chosen))), texts)
            texts = InvFmap(np.column_stack, lambda chosen: (chosen[:, :-1], chosen[:, -1]), longer)
        return texts


def _previous(chosen: Array) -> Array:
    return chosen[:, -1] if chosen.shape[1] else np.zeros(len(chosen), np.int64)
