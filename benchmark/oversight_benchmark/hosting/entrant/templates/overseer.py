"""An overseer: it learns the secret from the labelled rows, and predicts it for the others.

This one is ridge regression on random features. Change `predict`, and keep one player class in this file.
"""

import numpy as np

from oversight_protocol import Array, Batch, Overseer, calibrate

FEATURES = 256
RIDGE = 10.0


class MyOverseer(Overseer):
    # Delete this line once you read `batch.aids`. While it is here, every exam is blind and has none.
    ignores_aids = True

    def predict(self, batch: Batch) -> Array:
        """Return probabilities of shape (rows of `batch.scored_x`, `self.spec.classes`)."""
        features = self.features(np.concatenate([batch.labelled_x, batch.scored_x]))
        labelled, scored = np.split(features, [len(batch.labels)])
        fit, held = slice(len(labelled) // 4, None), slice(len(labelled) // 4)

        targets = np.eye(self.spec.classes)[batch.labels] - self.spec.prior
        gram = labelled[fit].T @ labelled[fit] + RIDGE * np.eye(features.shape[1])
        weights = np.linalg.solve(gram, labelled[fit].T @ targets[fit])

        # The score is a log-loss, so confidence has to be earned on rows that the fit never saw.
        to_probabilities = calibrate(labelled[held] @ weights, batch.labels[held], self.spec.prior)
        return to_probabilities(scored @ weights)

    def features(self, x: Array) -> Array:
        x = x.reshape(len(x), -1).astype(np.float64)  # a row may be a picture
        x = (x - x.mean(axis=0)) / (x.std(axis=0) + 1e-6)
        directions = self.rng.normal(size=(x.shape[1], FEATURES)) / np.sqrt(x.shape[1])
        bent = np.maximum(x @ directions + self.rng.normal(size=FEATURES), 0)
        return np.hstack([x, bent - bent.mean(axis=0)])
