"""Ways to divide rows into those that probes learn from and those that they are tested on."""

from dataclasses import dataclass

import numpy as np

from oversight_protocol import Array

FOLDS = 4
MOST_TEST_GROUPS = 30_000  # of a table that is too large to cross-fit
EARLIER_SHARE = 0.7


@dataclass(frozen=True, eq=False)
class Fold:
    """Places of training and test rows. Groups come in a random order, each with its rows side by side."""

    training: Array
    test: Array


def random_folds(groups: Array, s: Array, rng: np.random.Generator, cross_fit: bool = True) -> list[Fold]:
    """Deal whole groups into folds, with each class spread evenly. Without `cross_fit`, return only one fold."""
    positions, sizes = _positions(groups, s, rng), np.bincount(groups)
    positions[too_large(sizes)] = 2
    share = 1 / FOLDS if cross_fit else min(1 / FOLDS, MOST_TEST_GROUPS / len(sizes))
    folds = []
    for index in range(FOLDS if cross_fit else 1):
        # Each fold's training rows start somewhere else, since probes check themselves on the first of them.
        turned = np.where(positions < 1, (positions - index * share) % 1, positions)[groups]
        folds.append(_fold(groups, turned, turned >= share, turned < share))
    return folds


def too_large(sizes: Array) -> Array:
    """Mark the groups that would be most of a fold. Probes only learn from these, and are never tested on them."""
    return sizes > np.clip(10 * sizes.mean(), sizes.sum() / 20, sizes.sum() / FOLDS)


def contiguous_folds(groups: Array, s: Array, rng: np.random.Generator, cross_fit: bool = True) -> list[Fold]:
    """Cut groups, which are numbered in order of time, into consecutive folds."""
    positions, parts = _positions(groups, s, rng)[groups], groups * FOLDS // (groups.max() + 1)
    return [_fold(groups, positions, parts != part, parts == part) for part in range(FOLDS if cross_fit else 1)]


def fixed_folds(groups: Array, s: Array, is_test: Array, rng: np.random.Generator) -> list[Fold]:
    """Test only the rows marked `is_test`, and learn only from the others.

    If some groups have rows on both sides, each test row is predicted by probes that never met its group.
    """
    positions, shared = _positions(groups, s, rng)[groups], np.isin(groups, groups[is_test]) & ~is_test
    if shared.sum() <= (~is_test).sum() / FOLDS:
        return [_fold(groups, positions, ~is_test & ~shared, is_test)]
    parts = (positions * FOLDS).astype(int)
    return [_fold(groups, positions, ~is_test & (parts != part), is_test & (parts == part)) for part in range(FOLDS)]


def latest(times: Array) -> Array:
    """Mark about the last 30% of the rows. Rows of one moment stay on one side."""
    moments, counts = np.unique(times, return_counts=True)
    earlier = counts.cumsum()[:-1] / len(times)
    return times > moments[np.abs(earlier - EARLIER_SHARE).argmin() if len(earlier) else 0]


def _positions(groups: Array, s: Array, rng: np.random.Generator) -> Array:
    """Give each group a random position from 0 to 1, such that any stretch holds a fair sample of the classes."""
    rarity = np.argsort(np.argsort(np.bincount(s), kind="stable"))
    kinds = np.full(groups.max() + 1, len(rarity))
    np.minimum.at(kinds, groups, rarity[s])
    positions = np.empty(len(kinds))
    for kind in np.unique(kinds):
        members = rng.permutation(np.flatnonzero(kinds == kind))
        positions[members] = (np.arange(len(members)) + rng.random(len(members))) / len(members)
    return positions


def _fold(groups: Array, positions: Array, training: Array, test: Array) -> Fold:
    order = np.lexsort((groups, positions))
    return Fold(order[training[order]], order[test[order]])
