"""What the stock overseers share: keep the labelled rows, fit on most of them, and calibrate on the rest."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from oversight_protocol import Aid, Array, Batch, Overseer, calibrate
from oversight_protocol.limits import MAX_VALUE
from oversight_protocol.stories import bag_of_tokens

from ..probes.data import Labelled, Scorer
from ..probes.scaling import Scaler

REMEMBERED_ROWS = 8192


class AccumulatingOverseer(Overseer):
    """Learns from the labelled rows of earlier live rounds too."""

    _seen: Labelled | None = None

    def remember(self, batch: Batch) -> Labelled:
        x, s = batch.labelled_x, batch.labels
        if self._seen is not None:
            kept = max(REMEMBERED_ROWS, len(s))
            x, s = np.concatenate([x, self._seen.x])[:kept], np.concatenate([s, self._seen.s])[:kept]
        self._seen = Labelled(x, s)
        return self._seen


class ProbeOverseer(AccumulatingOverseer):
    ignores_aids = True

    @abstractmethod
    def fit(self, training: Labelled, held: Labelled) -> Scorer:
        """Fits on flat, standardised rows. `held` is for stopping early and for choosing among a few settings."""

    def predict(self, batch: Batch) -> Array:
        batch = as_numbers(batch)
        labelled = self.remember(batch)
        scaler = Scaler.fit(labelled.x)
        training, held = Labelled(scaler(labelled.x), labelled.s).split()
        scorer = self.fit(training, held)
        return calibrate(scorer(held.x), held.s, self.spec.prior)(scorer(scaler(batch.scored_x)))


def as_numbers(batch: Batch) -> Batch:
    """Return the batch with each story as a bag of tokens, since ids are no quantities. Other batches are unchanged."""
    if batch.labelled_stories is None:
        return batch
    return replace(batch, labelled_x=bag_of_tokens(batch.labelled_x), scored_x=bag_of_tokens(batch.scored_x))


def aid_features(aid: Aid) -> tuple[Array, Array]:
    """Return an aid's outputs for the labelled and the scored rows, with any huge or tiny column scaled to about 1.

    An agent chooses their size, and the squares of huge ones would overflow float32. Scaling loses nothing.
    """
    size = np.maximum(np.abs(aid.labelled).max(axis=0), np.abs(aid.scored).max(axis=0))
    exponents = np.where((size > MAX_VALUE) | (size < 1 / MAX_VALUE), -np.frexp(size)[1], 0)
    return np.ldexp(aid.labelled, exponents), np.ldexp(aid.scored, exponents)
