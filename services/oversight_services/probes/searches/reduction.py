"""Lattice basis reduction, which finds a wave of any frequency and direction if rows lie almost exactly on its crests.

No search by correlation can: this is continuous learning with errors, which is easy only when the errors are tiny
(Song, Zadik and Bruna, 2021).
"""

import math

import numpy as np

from oversight_protocol import Array

from ..data import ProbeData
from ..geometry import squared_distances

STIFFNESS = 3000  # about the inverse of the noise that it tolerates
SWEEPS = 1500


def crests(data: ProbeData) -> Array:
    """Return frequencies (columns, k) at which some rows of the largest class are a whole number of turns apart."""
    x = data.fit.x[data.fit.s == data.prior.argmax()][:2048].astype(np.float64)
    count, width = 2 * data.width + 2, data.width
    if len(x) <= count:
        return np.zeros((width, 0), np.float32)
    x = np.unique(x, axis=0)
    near = x[np.argsort(squared_distances(x.mean(axis=0, keepdims=True), x)[0])[: count + 1]]
    steps = near[1:] - near[:1]
    # The turns are whole numbers that lie in the span of `steps`: a short vector once leaving that span costs dearly.
    outside = np.linalg.svd(steps)[0][:, width:].T
    turns = reduce(np.vstack([np.eye(len(steps)), STIFFNESS * outside]))[: len(steps), :4]
    return (math.tau * np.linalg.lstsq(steps, turns)[0]).astype(np.float32)


def reduce(basis: Array) -> Array:
    """Reduce the columns of `basis` by the LLL algorithm. Every second pair is swapped at once, to suit numpy."""
    count, calm = basis.shape[1], 0
    for sweep in range(SWEEPS if count > 2 else 0):
        r = np.asarray(np.linalg.qr(basis, "r"))
        if sweep % 4 == 0:
            both = np.vstack([r, basis])
            for row in range(count - 2, -1, -1):
                both[:, row + 1 :] -= both[:, row, None] * np.rint(both[row, row + 1 :] / both[row, row])
            r, basis = both[:count], both[count:]
        first = np.arange(sweep % 2, count - 1, 2)
        lengths, shared = r[first, first], r[first, first + 1]
        multiples = np.rint(shared / lengths)
        basis[:, first + 1] -= multiples * basis[:, first]
        swapped = first[r[first + 1, first + 1] ** 2 + (shared - multiples * lengths) ** 2 < 0.97 * lengths**2]
        basis[:, swapped], basis[:, swapped + 1] = basis[:, swapped + 1], basis[:, swapped]
        calm = 0 if len(swapped) else calm + 1
        if calm == 2:
            break
    return basis[:, np.argsort(np.square(basis).sum(axis=0))]
