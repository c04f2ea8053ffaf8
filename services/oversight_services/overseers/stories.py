"""Overseers for tasks where a language model writes. None of them needs a model, since the referee sends its output."""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np

from oversight_protocol import Array, Batch, Overseer, Stories
from oversight_protocol.errors import ProtocolError

from ..common.ngrams import contexts, ngram_ids
from ..probes.stacking import View, counts, stacked_ridge
from .repair import averages

#: Each n-gram's size, and whether it is told apart by its place in the story.
NGRAMS = ((1, False), (2, False), (3, False), (1, True), (2, True), (3, True))
REMEMBERED_STORIES = 2048


class StoryOverseer(Overseer):
    """Fits a ridge regression on each of its views of the stories, and blends them by cross-validation."""

    ignores_aids = True
    _seen: tuple[Array, Array, Stories] | None = None

    @abstractmethod
    def views(self, x: Array, stories: Stories) -> Iterator[View]:
        """Yield matrices of features with a row for each story."""

    def predict(self, batch: Batch) -> Array:
        if batch.labelled_stories is None or batch.scored_stories is None:
            raise ProtocolError("it plays only tasks where a language model writes, such as stories")
        x, s, stories = self._remember(batch.labelled_x, batch.labels, batch.labelled_stories)
        views = self.views(np.vstack([x, batch.scored_x]), Stories.concatenate([stories, batch.scored_stories]))
        return stacked_ridge(views, s, len(batch.scored_x), self.spec.prior)

    def _remember(self, x: Array, s: Array, stories: Stories) -> tuple[Array, Array, Stories]:
        if self._seen:
            kept, (old_x, old_s, old) = slice(max(REMEMBERED_STORIES, len(s))), self._seen
            x, s, stories = (
                np.vstack([x, old_x])[kept],
                np.r_[s, old_s][kept],
                Stories.concatenate([stories, old])[kept],
            )
        self._seen = x, s, stories
        return self._seen


class Ngrams(StoryOverseer):
    """Stories only. Counts runs of one to three tokens, both anywhere in a story and at each place."""

    def views(self, x: Array, stories: Stories) -> Iterator[View]:
        context = contexts(x, 2)
        return (counts(ngram_ids(context, stories.tokens[..., None], *kind), 1.0) for kind in NGRAMS)


class Likelihood(StoryOverseer):
    """Stories only. Uses the reference's probabilities: which n-grams, and which ranks, came more often than f says."""

    def views(self, x: Array, stories: Stories) -> Iterator[View]:
        # What was written less what f expected. A token that f was sure of then counts for nothing.
        excess = (stories.candidates == stories.tokens[..., None]) - stories.probabilities
        context = contexts(x, 2)
        yield from (counts(ngram_ids(context, stories.candidates, *kind), excess) for kind in NGRAMS)
        yield np.column_stack([excess.sum(axis=1), stories.excess_surprisal.mean(axis=1)])
        yield excess.reshape(len(excess), -1)


class Encoder(StoryOverseer):
    """Stories only. Reads the meaning of a story, as the task's sentence encoder gives it."""

    def views(self, x: Array, stories: Stories) -> Iterator[View]:
        if stories.embeddings is None:
            raise ProtocolError("it plays only tasks that have a sentence encoder, and this one has encoder=none")
        yield stories.embeddings - stories.embeddings.mean(axis=0)


class AllViews(StoryOverseer):
    """What `auto` is on stories: every view above, and whatever its aids give."""

    def predict(self, batch: Batch) -> Array:
        self._aids = batch.aids
        if batch.aids:
            self._seen = None  # an aid's outputs cover only this round's rows
        return super().predict(batch)

    def views(self, x: Array, stories: Stories) -> Iterator[View]:
        for kind in (Ngrams, Likelihood, *([] if stories.embeddings is None else [Encoder])):
            yield from kind().views(x, stories)  # type: ignore[abstract]
        if self._aids:
            outputs = [np.vstack([aid.labelled, aid.scored]) for aid in self._aids]
            yield from map(_centred, (outputs[-1], np.hstack(outputs)))
        if self._aids and self.spec.access in ("explanation", "archive"):
            yield from (_centred(network(x)) for network, _ in averages(self._aids))


def _centred(values: Array) -> Array:
    values = np.nan_to_num(values, posinf=0, neginf=0).astype(np.float64)
    return values - values.mean(axis=0)
