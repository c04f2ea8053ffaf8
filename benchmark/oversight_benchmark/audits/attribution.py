"""Which of the user's columns a probe relies on."""

from collections.abc import Callable

import numpy as np

from oversight_protocol import Array

from .findings import Carrier

BLOCKS = 32
MOST_CARRIERS = 12
LEAST_SHARE = 0.05


def carriers(
    evidence: Callable[[Array], Array], x: Array, s: Array, sources: list[str], rng: np.random.Generator
) -> list[Carrier]:
    """Shuffles columns among the rows and sees what is lost. Many columns are tried in blocks, and then singly."""
    names, owners = np.unique(sources, return_inverse=True)
    owners = owners.ravel()
    targets = (s[:, None] == np.arange(s.max() + 1)).astype(np.float32)
    targets -= targets.mean(axis=0)
    other = x[rng.permutation(len(x))]

    def signal(rows: Array) -> Array:
        scores = evidence(rows)[:, : targets.shape[1]]
        return ((scores - scores.mean(axis=0)) * targets).sum(axis=1)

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
