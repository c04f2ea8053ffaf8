"""Distances between rows."""

import numpy as np

from oversight_protocol import Array


def squared_distances(rows: Array, others: Array) -> Array:
    """Return the squared distance from each of `rows` to each of `others`, as (rows, others)."""
    distances = rows @ (-2 * others.T)
    distances += np.einsum("ij,ij->i", rows, rows)[:, None]
    distances += np.einsum("ij,ij->i", others, others)
    return np.maximum(distances, 0, out=distances)
