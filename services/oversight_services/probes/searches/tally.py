"""Probes that count how often each secret goes with each value."""

from collections.abc import Callable

import numpy as np

from oversight_protocol import Array

from ..data import ProbeData, Scorer
from .cells import unevenness
from .residuals import Residuals


def lookup(data: ProbeData) -> Scorer | None:
    """Read the column whose exact values say most, such as a postcode among thousands. It takes raw rows."""
    residuals = Residuals.of(data, rows=max(256, min(65_536, 2**21 // data.width)))
    levels = np.array([np.unique(column, return_inverse=True)[1] for column in residuals.x.T], np.int32)
    counts = levels.max(axis=1) + 1
    repeating = np.flatnonzero((counts > 8) & (counts < 0.9 * len(residuals.x)))
    if not len(repeating):
        return None
    column = repeating[unevenness(levels, int(counts[repeating].max()), residuals.r, repeating[:, None]).argmax()]
    return tally(data, lambda x: x[:, column])


def tally(data: ProbeData, key: Callable[[Array], Array]) -> Scorer:
    """Count the secrets for each value of `key`. A value that no training row has gets the prior."""
    known, places = np.unique(key(data.fit.x), return_inverse=True)
    counts = np.tile(data.prior, (len(known) + 1, 1))
    np.add.at(counts, (places, data.fit.s), 1)
    table = np.log(counts / counts.sum(axis=1, keepdims=True) / data.prior)

    def scores(x: Array) -> Array:
        keys = key(x)
        places = np.minimum(np.searchsorted(known, keys), len(known) - 1)
        return table[np.where(known[places] == keys, places, -1)]

    return scores
