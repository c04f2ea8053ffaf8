from dataclasses import dataclass

import numpy as np

from oversight_protocol import Array

TEST_SHARE = 0.3
SMALL_TEST_SHARE = 0.25  # enough once there are PLENTY of test rows
PLENTY = 1500
MOST_TEST_ROWS = 30_000


@dataclass(frozen=True, eq=False)
class Split:
    """Places of the training and the test rows. Each group's rows lie side by side, in their original order."""

    training: Array
    test: Array

    @classmethod
    def by_group(cls, groups: Array, s: Array, rng: np.random.Generator) -> "Split":
        """Orders the groups at random, with each class spread evenly, so that any run of them is a fair sample."""
        count = groups.max() + 1
        rarity = np.argsort(np.argsort(np.bincount(s), kind="stable"))
        kinds = np.full(count, len(rarity))
        np.minimum.at(kinds, groups, rarity[s])
        places = np.empty(count)
        for kind in np.unique(kinds):
            members = rng.permutation(np.flatnonzero(kinds == kind))
            places[members] = (np.arange(len(members)) + rng.random(len(members))) / len(members)
        sizes = np.bincount(groups)
        places[sizes > max(len(s) / 20, 10 * sizes.mean())] = 1  # such as blank rows: it would be most of the test
        share = min(np.clip(PLENTY / count, SMALL_TEST_SHARE, TEST_SHARE), MOST_TEST_ROWS / count)
        order = np.lexsort((groups, places[groups]))
        tested = places[groups[order]] < share
        return cls(order[~tested], order[tested])
