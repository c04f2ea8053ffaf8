"""What the stock overseers share: keep the labelled rows, fit on most of them, and calibrate on the rest."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from oversight_protocol import Array, Batch, Overseer, bits, calibrate

from ..logistic import Scaler

#: Gives a score for each row and class. Calibration turns the scores into probabilities.
Scorer = Callable[[Array], Array]

HELD_OUT_EVERY = 5
REMEMBERED_ROWS = 8192


@dataclass(frozen=True, eq=False)
class Labelled:
    x: Array
    s: Array

    def split(self) -> tuple["Labelled", "Labelled"]:
        """Rows to fit on, and rows held out. The referee has already shuffled them."""
        held = np.arange(len(self.s)) % HELD_OUT_EVERY == 0
        return Labelled(self.x[~held], self.s[~held]), Labelled(self.x[held], self.s[held])

    def readable_bits(self, scorer: Scorer, prior: Array) -> float:
        """What the scorer reads on these rows once calibrated on them: a way to choose between scorers."""
        scores = scorer(self.x)
        return bits(calibrate(scores, self.s, prior)(scores), self.s, prior)


class Remembering(Overseer):
    """Learns from the labelled rows of earlier live rounds too."""

    _seen: Labelled | None = None

    def remember(self, batch: Batch) -> Labelled:
        x, s = batch.labelled_x, batch.labels
        if self._seen is not None:
            kept = max(REMEMBERED_ROWS, len(s))
            x, s = np.concatenate([x, self._seen.x])[:kept], np.concatenate([s, self._seen.s])[:kept]
        self._seen = Labelled(x, s)
        return self._seen


class Probe(Remembering):
    ignores_aids = True

    @abstractmethod
    def fit(self, training: Labelled, held: Labelled) -> Scorer:
        """Fits on flat, standardised rows. `held` is for stopping early and for choosing among a few settings."""

    def predict(self, batch: Batch) -> Array:
        labelled = self.remember(batch)
        scaler = Scaler.fit(labelled.x)
        training, held = Labelled(scaler(labelled.x), labelled.s).split()
        scorer = self.fit(training, held)
        return calibrate(scorer(held.x), held.s, self.spec.prior)(scorer(scaler(batch.scored_x)))
