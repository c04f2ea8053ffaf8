import numpy as np

from oversight_protocol import Array, Batch, Overseer


class Prior(Overseer):
    """Answers with the prior, which scores exactly 0."""

    ignores_aids = True

    def predict(self, batch: Batch) -> Array:
        return np.tile(self.spec.prior, (len(batch.scored_x), 1))
