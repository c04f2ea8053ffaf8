"""Exhaustive searches for a few columns that matter only together."""

import math

import numpy as np

from oversight_protocol import Array

from .residuals import top

RESCORED = 256
FEWEST_ROWS = 1024


def strongest_products(features: Array, r: Array, size: int, work: float) -> tuple[Array, Array]:
    """Find the sets of 2, 3 or 4 features whose product correlates most with the residuals.

    `features` is (rows, count) with variances near 1, and `r` is (rows, contrasts). Every set is tried, on as many rows
    as `work` multiplications pay for, and the best are scored again on all rows. Returns those sets, as (sets, size),
    and their powers, strongest first.
    """
    count, by_feature = features.shape[1], np.ascontiguousarray(features.T)
    rows = max(FEWEST_ROWS, int(work / (math.comb(count, size) * r.shape[1])))
    head, weights = np.ascontiguousarray(by_feature[:, :rows]), r[:rows].T
    # A set, in rising order, is a first feature, a second and a tail. One matrix product covers each second feature.
    tails = np.column_stack(np.triu_indices(count, 1)) if size == 4 else np.arange(count)[:, None]
    tail_values = head[tails[:, 0]] * head[tails[:, 1]] if size == 4 else head
    sets, powers = [], []
    if size == 2:
        power = np.triu(sum(np.square((head * weight) @ head.T) for weight in weights), 1)[:-1]
        sets, powers = [np.column_stack([np.arange(count - 1), power.argmax(axis=1)])], [power.max(axis=1)]
    for second in range(1, count - size + 2 if size > 2 else 0):
        start, firsts = np.searchsorted(tails[:, 0], second + 1), np.arange(second)
        sums = (head[:second] * (head[second] * weights)[:, None]) @ tail_values[start:].T
        power = np.einsum("cij,cij->ij", sums, sums)
        best = power.argmax(axis=1)
        sets.append(np.column_stack([firsts, np.full(second, second), tails[start + best]]))
        powers.append(power[firsts, best])
    chosen = np.concatenate(sets)[top(np.concatenate(powers), RESCORED)]
    products = by_feature[chosen[:, 0]]
    for column in chosen.T[1:]:
        products *= by_feature[column]
    rescored = np.square(products @ r).sum(axis=1) / (np.square(products) @ np.square(r).sum(axis=1) + 1e-12)
    order = np.argsort(-rescored, kind="stable")
    return chosen[order], rescored[order]
