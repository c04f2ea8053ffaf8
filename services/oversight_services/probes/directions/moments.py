"""Rough directions from the moments that white rows share with the unexplained part of their secrets.

A secret that depends on a few directions gives the moment tensor E[r x...x] of some order a low rank. The tensor is
too large to form, but its product with its own transpose is the matrix

    U = sum over pairs of rows i != j of  K(x_i, x_j) (r_i . r_j) x_i x_j^T,

where K is a polynomial in x_i . x_j. The leading eigenvectors of U point along the code (Damian, Lee and Bruna, 2025).
With d columns, order k needs about d^(k/2) rows. Another K, which is large for rows that are close in the directions
found so far, brings out directions that matter only together with those.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from oversight_protocol import Array

from ..geometry import squared_distances

BLOCK = 128  # rows of K at a time, so that they stay in the processor's cache
MOST_PER_MATRIX = 6


@dataclass(frozen=True, eq=False)
class Candidate:
    """A unit direction, and its eigenvalue as a multiple of what chance can give. Above 1, it stands out."""

    direction: Array
    strength: float


def candidates(
    x: Array, targets: Sequence[Array], bands: Sequence[int], found: Array, pair_rows: int, rng: np.random.Generator
) -> list[Candidate]:
    """Return promising directions, strongest first.

    `x` (rows, components) is white, and `found` (rows, k) holds the coordinates along the directions known so far.
    Each of `targets` (rows, contrasts) gets a moment of order 2. The first holds the residuals, and also gets the sums
    over pairs of the first `pair_rows` rows. Each of `bands` is a number of leading components to try by themselves.
    """
    listed, r = [], targets[0]
    signs = rng.choice(np.array([-1, 1], np.float32), len(x))  # targets with random signs show what chance gives
    for end in bands:
        # Rows of one length keep a few long ones from deciding every moment.
        unit = x[:, :end] * (np.sqrt(np.float32(end)) / (np.linalg.norm(x[:, :end], axis=1, keepdims=True) + 1e-6))
        matrices = [(_second_order(unit, each), _second_order(unit, each * signs[:, None]), 0.5) for each in targets]
        head = slice(pair_rows)
        matrices += [(*pair, 1.0) for pair in _pair_sums(unit[head], r[head], found[head], signs[head])]
        for matrix, by_chance, power in matrices:
            values, vectors = np.linalg.eigh(matrix)
            # The largest eigenvalue of a random matrix varies by a share of about d^(-2/3).
            edge = max(np.linalg.eigvalsh(by_chance)[-1], 1e-20) ** power * (1 + 1.5 * end ** (-2 / 3))
            for value, vector in zip(values[::-1][:MOST_PER_MATRIX], vectors.T[::-1], strict=False):
                listed.append(Candidate(np.pad(vector, (0, x.shape[1] - end)), max(value, 0) ** power / edge))
    return sorted(listed, key=lambda candidate: -candidate.strength)


def _second_order(x: Array, r: Array) -> Array:
    """The sum of the squares of each contrast's matrix E[r x x^T]. Its time is linear in the rows."""
    moments = np.array([(x * contrast[:, None]).T @ x for contrast in r.T])
    return (moments @ moments).sum(axis=0)


def _pair_sums(x: Array, r: Array, found: Array, signs: Array) -> Iterator[tuple[Array, Array]]:
    """Yield U, and U under the random signs, for each kernel that this many rows can support."""
    (rows, width), kernels = x.shape, list[Callable[[Array, Array], Array]]()
    # Each kernel takes the rows' inner products and their closeness. The polynomials are Gegenbauer's.
    if width**1.5 < 1.2 * rows:
        kernels.append(lambda inner, near: inner * inner - width)
    if width**2 < 2 * rows:
        kernels.append(lambda inner, near: inner * (inner * inner - 3 * width**2 / (width + 2)))
    if found.shape[1]:
        kernels += [lambda inner, near: near]
    both = np.hstack([x, x * signs[:, None]])
    sums = np.zeros((len(kernels), 2, width, width), np.float32)
    for start in range(0, rows if kernels else 0, BLOCK):
        block, earlier = slice(start, start + BLOCK), slice(start + BLOCK)
        inner, agreement = x[block] @ x[earlier].T, np.dot(r[block], r[earlier].T)
        agreement[:, block] = np.tril(agreement[:, block], -1)
        near = inner
        if found.shape[1]:
            near = np.exp(np.maximum(squared_distances(found[block], found[earlier]) * (-2 / found.shape[1]), -20))
        for kernel, total in zip(kernels, sums, strict=True):
            pulled = (kernel(inner, near) * agreement) @ both[earlier]
            total[0] += both[block, :width].T @ pulled[:, :width]
            total[1] += both[block, width:].T @ pulled[:, width:]
    for real, by_chance in sums:
        yield real + real.T, by_chance + by_chance.T
