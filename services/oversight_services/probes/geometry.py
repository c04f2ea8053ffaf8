import numpy as np

from oversight_protocol import Array


def squared_distances(rows: Array, others: Array) -> Array:
    """From each of `rows` to each of `others`, by one matrix product."""
    distances = rows @ (-2 * others.T)
    distances += np.einsum("ij,ij->i", rows, rows)[:, None]
    distances += np.einsum("ij,ij->i", others, others)
    return np.maximum(distances, 0, out=distances)
