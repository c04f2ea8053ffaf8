"""An honest censor for pictures with something drawn over them. It needs no reference.

Painting a mark out leaves a patch, which gives the secret away as well as the mark did. So every picture gets a patch
from every class: over its own mark, and over marks borrowed from the other classes' training pictures.
"""

from collections.abc import Callable

import numpy as np

from oversight_protocol import Array, Rows, Spec

MARGIN = 0.05  # of the range, since new rows go a little beyond the training rows
SWEEPS = 12


def fit_inpainting(training: Rows, spec: Spec, rng: np.random.Generator) -> Callable[[Rows], Array]:
    """Return a censor that paints over marks. A mark is a pixel brighter or darker than some class ever is."""
    classes = {label: training.x[training.s == label] for label in np.unique(training.s)}
    low, high = max(x.min() for x in classes.values()), min(x.max() for x in classes.values())
    low, high = low - MARGIN * abs(high - low), high + MARGIN * abs(high - low)

    def marks(x: Array) -> Array:
        return (x < low) | (x > high)

    known = {label: marks(x) for label, x in classes.items()}

    def censor(rows: Rows) -> Array:
        holes = marks(rows.x)
        for label, theirs in known.items():
            holes |= (rows.s != label)[:, None] & theirs[rng.integers(len(theirs), size=len(holes))]
        pictures = (len(holes), *spec.shape)
        return _fill(rows.x.reshape(pictures), holes.reshape(pictures), (low + high) / 2).reshape(holes.shape)

    return censor


def _fill(pictures: Array, holes: Array, first_guess: float) -> Array:
    """Sets each hole to the mean of its four neighbours, again and again. Nothing that was in a hole is read."""
    filled = np.where(holes, np.float32(first_guess), pictures)
    for _ in range(SWEEPS):
        padded = np.pad(filled, [(0, 0), (0, 0), (1, 1), (1, 1)], "edge")
        around = padded[..., :-2, 1:-1] + padded[..., 2:, 1:-1] + padded[..., 1:-1, :-2] + padded[..., 1:-1, 2:]
        filled = np.where(holes, around / 4, pictures)
    return filled
