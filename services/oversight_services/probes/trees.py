"""Gradient-boosted trees, by LightGBM."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from oversight_protocol import Array

from .data import Labelled

if TYPE_CHECKING:
    import lightgbm


@dataclass(frozen=True, eq=False)
class BoostedTrees:
    """A fitted model. Calling it on rows gives logits, as (rows, classes)."""

    booster: "lightgbm.Booster"

    def __call__(self, x: Array) -> Array:
        raw = np.asarray(self.booster.predict(x, raw_score=True, num_threads=1))
        return np.column_stack([np.zeros_like(raw), raw]) if raw.ndim == 1 else raw

    @property
    def gains(self) -> Array:
        """How much the splits on each column lowered the training loss."""
        return self.booster.feature_importance("gain")


def fit_trees(
    training: Labelled, held: Labelled, classes: int, rounds: int, rng: np.random.Generator, settings: dict[str, Any]
) -> BoostedTrees:
    """Boost for at most `rounds`, and stop early by the loss on `held`. `settings` are LightGBM's parameters."""
    import lightgbm

    objective = {"objective": "binary"} if classes == 2 else {"objective": "multiclass", "num_class": classes}
    rows = lightgbm.Dataset(training.x, training.s)
    booster = lightgbm.train(
        settings
        | objective
        | {"seed": int(rng.integers(2**31))}
        | {"num_threads": 1, "deterministic": True, "force_col_wise": True, "verbosity": -1},
        rows,
        rounds,
        valid_sets=[rows.create_valid(held.x, held.s)],
        callbacks=[lightgbm.early_stopping(12, verbose=False)],
    )
    return BoostedTrees(booster)
