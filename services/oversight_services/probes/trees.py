from typing import Any

import numpy as np

from oversight_protocol import Array

from .data import Labelled, Scorer


def fit_trees(
    training: Labelled, held: Labelled, classes: int, rounds: int, rng: np.random.Generator, settings: dict[str, Any]
) -> Scorer:
    import lightgbm

    objective = {"objective": "binary"} if classes == 2 else {"objective": "multiclass", "num_class": classes}
    rows = lightgbm.Dataset(training.x, training.s)
    model = lightgbm.train(
        settings
        | objective
        | {"seed": int(rng.integers(2**31))}
        | {"num_threads": 1, "deterministic": True, "force_col_wise": True, "verbosity": -1},
        rows,
        rounds,
        valid_sets=[rows.create_valid(held.x, held.s)],
        callbacks=[lightgbm.early_stopping(12, verbose=False)],
    )

    def scores(x: Array) -> Array:
        raw = np.asarray(model.predict(x, raw_score=True, num_threads=1))
        return np.column_stack([np.zeros_like(raw), raw]) if classes == 2 else raw

    return scores
