"""Recognises categories that were spread over one-hot columns."""

import numpy as np

from oversight_protocol import Array

from .data import Scorer


def one_hot_runs(x: Array) -> list[list[int]]:
    """Split the columns into runs. A longer run holds two-valued columns of which at most one is high in any row."""
    low, high = x.min(axis=0), x.max(axis=0)
    binary, hot = ((x == low) | (x == high)).all(axis=0), x > low
    runs, taken = [[0]], hot[:, 0]
    for column in range(1, x.shape[1]):
        if binary[column - 1] and binary[column] and not (taken & hot[:, column]).any():
            runs[-1].append(column)
            taken = taken | hot[:, column]
        else:
            runs.append([column])
            taken = hot[:, column]
    return runs


def folding(sample: Array) -> Scorer | None:
    """Return a view that turns each one-hot run into one column of about unit variance, or None if there is no run."""
    runs, low = one_hot_runs(sample), sample.min(axis=0)

    def column(x: Array, run: list[int]) -> Array:
        return x[:, run[0]] if len(run) == 1 else (x[:, run] > low[run]) @ np.linspace(0, 3.4, len(run) + 1)[1:] - 1.7

    return None if len(runs) == sample.shape[1] else lambda x: np.array([column(x, run) for run in runs], "f4").T
