"""Which of the user's columns a probe relies on."""

import numpy as np

from oversight_protocol import Array

from .crossfitting import CrossFit
from .findings import Carrier

ROWS = 1500
BLOCKS = 32
MOST_CARRIERS = 12
LEAST_SHARE = 0.05


def carriers(fit: CrossFit, rng: np.random.Generator) -> list[Carrier]:
    """Shuffle columns among the test rows and see what the best probe loses.

    Many columns are tried in blocks, and then singly. What is given is never shuffled.
    """
    sample, probe = fit.sample, next(probe for probe in fit.probes if probe.name == fit.best)
    folds = [fold for fold in fit.tested if fit.best in fold.scores]
    each = ROWS // len(folds)
    places = np.concatenate([fold.places[:each] for fold in folds])
    starts = np.cumsum([len(fold.places[:each]) for fold in folds[:-1]], dtype=int)
    surprises = np.eye(sample.classes)[sample.s[places]] - np.vstack([fold.expected[:each] for fold in folds])
    x, sources = sample.inputs.of(probe, sample.rows[places]), sample.inputs.sources(probe)
    names, owners = np.unique(sources, return_inverse=True)
    owners, other = np.r_[owners.ravel(), np.full(x.shape[1] - len(sources), -1)], x[rng.permutation(len(x))]

    def signal(rows: Array) -> Array:
        scores = [fold.reader.scorer(fit.best)(part) for fold, part in zip(folds, np.split(rows, starts), strict=True)]
        return (np.vstack([part - part.mean(axis=0) for part in scores]) * surprises).sum(axis=1)

    whole = signal(x)

    def share(block: Array) -> float:
        lost = (whole - signal(np.where(np.isin(owners, block), other, x))) / (whole.mean() or np.inf)
        return float(lost.mean()) if lost.mean() > 2.5 * lost.std() / np.sqrt(len(lost)) else 0.0

    blocks = np.array_split(np.arange(len(names)), len(names) if len(names) <= 2 * BLOCKS else BLOCKS)
    while True:
        ranked = sorted(((share(block), block) for block in blocks), key=lambda each: -each[0])
        kept = [(lost, block) for lost, block in ranked[:MOST_CARRIERS] if lost >= LEAST_SHARE]
        if all(len(block) == 1 for _, block in kept):
            return [Carrier(name=str(names[block[0]]), share=min(lost, 1)) for lost, block in kept]
        blocks = [part for _, block in kept for part in np.array_split(block, min(len(block), 4))]
