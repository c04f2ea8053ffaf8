"""Kernel ridge regression on Gaussian bumps around some of the training rows."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from oversight_protocol import Array

from .data import Labelled, Scorer
from .geometry import squared_distances


def fit_kernel(training: Labelled, held: Labelled, prior: Array, count: int) -> Scorer:
    """Put a bump on each of the first `count` training rows, and choose the width and the penalty on `held`."""
    landmarks = training.x[:count]
    distances = squared_distances(training.x, landmarks)
    candidates = _candidates(distances, np.eye(len(prior), dtype=np.float32)[training.s])
    near_held = Labelled(squared_distances(held.x, landmarks), held.s)
    best = max(candidates, key=lambda scorer: near_held.readable_bits(scorer, prior))
    return lambda x: best(squared_distances(x, landmarks))


def _candidates(distances: Array, targets: Array) -> Iterator[Scorer]:
    sample = distances[-256:]
    typical, close = float(np.median(sample)), float(np.quantile(sample, min(0.5, 4 / sample.shape[1])))
    for width in np.geomspace(close / 2 + 1e-6, typical + 1e-6, 3).tolist():
        bumps = _bumps(distances, width)
        bumps -= bumps.mean(axis=0)
        gram, moments = (bumps.T @ bumps).astype(np.float64), bumps.T @ targets
        for ridge in (0.01, 1.0):
            weights = np.linalg.solve(gram + (ridge * gram.diagonal().mean() + 1e-6) * np.eye(len(gram)), moments)
            yield partial(_scores, width, weights.astype(np.float32))


def _bumps(distances: Array, width: float) -> Array:
    return np.exp(-np.minimum(distances / width, 30))  # the cap keeps out denormals, which are slow


def _scores(width: float, weights: Array, distances: Array) -> Array:
    return _bumps(distances, width) @ weights
