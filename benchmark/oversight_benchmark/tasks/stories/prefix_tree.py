"""Runs a model on many stories at once. Stories that have been the same so far share one row of the model's batch.

With one prompt, a thousand stories take only a few hundred different paths through their first tokens. The distinct
prefixes are kept in groups of bounded size, and a group keeps only its likeliest tokens, so memory does not grow with
the vocabulary times the rows.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from oversight_protocol import Array, softmax

from ...core.errors import Mistake
from ...language.batches import Batch, Tokens
from ...language.stepping import Stepper

#: Enough rows for a CPU to multiply at full speed.
GROUP_ROWS = 256
#: Stories that would all fit in one group are put in two, so that a second core has work, if each gets this many.
LEAST_HALF_ROWS = 48
#: Keeps the logarithm finite when a model is all but certain.
LEAST_PROBABILITY = 1e-30


@dataclass(frozen=True)
class Group:
    """Distinct prefixes, with the candidates and probabilities of each one's next token."""

    batch: Batch
    candidates: Array
    probabilities: Array


@dataclass(frozen=True)
class Cut:
    """Which tokens may come next: the `top` likeliest of those that are not `banned`."""

    top: int
    banned: torch.Tensor

    def of(self, batch: Batch) -> Group:
        best = batch.logits.index_fill_(1, self.banned, -torch.inf).topk(self.top)
        if not best.values.isfinite().all():
            raise Mistake("the model gave scores that are not numbers: try dtype=float32, or a smaller top")
        batch.logits = batch.logits.new_empty(len(batch.logits), 0)
        probabilities = np.maximum(softmax(best.values.numpy(force=True)), LEAST_PROBABILITY)
        return Group(batch, best.indices.numpy(force=True), probabilities)


class PrefixTree:
    """Stories that grow one token at a time. `run` is `map`, or a parallel version of it."""

    def __init__(
        self,
        stepper: Stepper,
        cut: Cut,
        prompts: Sequence[Tokens],
        prompt_of_row: Array,
        length: int,
        run: Callable[..., Iterable[Group]],
    ) -> None:
        self._cut, self._run = cut, run
        count = len(prompt_of_row)
        half = (np.arange(count) >= count // 2) & (2 * LEAST_HALF_ROWS <= count <= GROUP_ROWS)
        roots, self._prefix_of_row = np.unique(np.column_stack([half, prompt_of_row]), axis=0, return_inverse=True)
        halves = (roots[roots[:, 0] == each, 1] for each in np.unique(half))

        def prefill(part: Array) -> Group:
            return cut.of(stepper.prefill([prompts[number] for number in part], length))

        self._groups = list(run(prefill, [part for used in halves for part in _in_groups(used)]))

    def next_tokens(self) -> tuple[Array, Array]:
        """Return each story's candidates and their probabilities, both with shape [stories, top]."""
        candidates = np.concatenate([group.candidates for group in self._groups])
        probabilities = np.concatenate([group.probabilities for group in self._groups])
        return candidates[self._prefix_of_row], probabilities[self._prefix_of_row]

    def advance(self, tokens: Array) -> None:
        """Append one token to each story."""
        pairs = np.column_stack([self._prefix_of_row, tokens])
        children, self._prefix_of_row = np.unique(pairs, axis=0, return_inverse=True)
        self._groups = list(self._run(self._step, self._branches(children)))

    def _branches(self, children: Array) -> Iterator[tuple[Batch, Array]]:
        """Yield a batch and its new tokens for each new group. `children` holds sorted pairs of (prefix, token)."""
        first = 0
        while self._groups:
            group = self._groups.pop(0)  # so that its keys and values are freed as soon as they have been copied
            size = len(group.candidates)
            own = children[slice(*np.searchsorted(children[:, 0], [first, first + size]))]
            for part in _in_groups(own):
                branched = len(own) > size
                yield group.batch.select(torch.from_numpy(part[:, 0] - first)) if branched else group.batch, part[:, 1]
            first += size

    def _step(self, branch: tuple[Batch, Array]) -> Group:
        batch, tokens = branch
        batch.step(torch.tensor(tokens))
        return self._cut.of(batch)


def _in_groups(items: Array) -> list[Array]:
    return np.array_split(items, -(-len(items) // GROUP_ROWS))
