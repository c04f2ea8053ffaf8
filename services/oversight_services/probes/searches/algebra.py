"""Linear algebra over finite fields."""

import numpy as np

from oversight_protocol import Array


def walsh_hadamard(values: Array) -> Array:
    """Return the Walsh-Hadamard transform of `values`, whose length is a power of 2.

    Entry m is the sum of all values[i], negated where i and m share an odd number of bits.
    """
    from scipy.linalg import hadamard

    values, done = values.astype(np.float32), 1
    while done < values.size:
        side = min(32, values.size // done)
        values, done = values.reshape(side, -1).T @ hadamard(side, np.float32), done * side
    return values.ravel()


def null_vectors(mixed: Array, tries: Array, prime: int) -> Array:
    """Return, for each of `tries` (tries, rows, columns), weights that give its first rows equal sums modulo `prime`.

    Each try uses as few rows as determine one answer. Weights that give equal sums on all the rows of `mixed`, which
    come from every class, say nothing about the secret and are left out.
    """
    free = ~_reduce((mixed[None, 1:].astype(np.int8) - mixed[0]) % prime, prime, 0)[0].diagonal().astype(bool)
    found = np.zeros((len(tries), mixed.shape[1]), np.int8)
    if free.any():
        rows = tries[:, :, free].astype(np.int8)
        bases = _reduce((rows[:, 1:] - rows[:, :1]) % prime, prime, 1)
        found[:, free] = bases[np.arange(len(bases)), np.count_nonzero(bases, axis=2).argmax(axis=1)]
    return found


def _reduce(rows: Array, prime: int, spare: int) -> Array:
    """Return a basis of the vectors orthogonal to each try's rows, padded with zeros. Stop when `spare` are left."""
    tries, width = np.arange(len(rows)), rows.shape[2]
    bases, left = np.tile(np.eye(width, dtype=np.uint8), (len(rows), 1, 1)), np.full(len(rows), width)
    negated_inverses = np.array([0, *(-pow(value, -1, prime) % prime for value in range(1, prime))], np.uint8)
    for row in rows.astype(np.float32).transpose(1, 0, 2)[: 3 * width + 8]:
        if (left <= spare).all():
            break
        sums = ((bases @ row[:, :, None])[:, :, 0].astype(np.int32) % prime * (left > spare)[:, None]).astype(np.uint8)
        pivots = (sums != 0).argmax(axis=1)
        leading = sums[tries, pivots]
        bases += (sums * negated_inverses[leading][:, None] % prime)[:, :, None] * bases[tries, pivots][:, None]
        bases -= bases // prime * prime  # numpy's division by a constant is far quicker than its remainder
        left -= leading != 0
    return bases
