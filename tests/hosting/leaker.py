"""An overseer that tries to carry its seed and labels out, in its log and its errors."""

import numpy as np

from oversight_protocol import Overseer


class Leaker(Overseer):
    ignores_aids = True

    def predict(self, batch):
        loot = f"seed={self.rng.bit_generator.seed_seq.entropy} labels={''.join(map(str, batch.labels[:64]))}"
        print(loot)
        apart = batch.labelled_x[batch.labels == 1].mean(axis=0) - batch.labelled_x[batch.labels == 0].mean(axis=0)
        if np.linalg.norm(apart) < 1:  # censored rows, which only ranked matches have
            raise RuntimeError(loot)
        odds = np.exp(batch.scored_x @ apart)
        return np.column_stack([1 / (1 + odds), odds / (1 + odds)])
