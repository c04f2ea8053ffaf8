"""The `quadratic` probe, for classes whose covariances differ a little in many directions."""

from functools import partial

import numpy as np

from oversight_protocol import Array

from ..data import ProbeData, Scorer, after
from .probe import whitened

MOST_CLASSES = 12
#: Shares of the largest eigenvalue that chance gives. A difference of low rank is read best above a high threshold.
THRESHOLDS = (0.0, 0.5, 0.8)


def quadratic(data: ProbeData) -> Scorer | None:
    """Score each class by a quadratic form: its covariance less the common one, with the eigenvalues shrunk."""
    if data.classes > MOST_CLASSES:
        return None
    whitening, data = whitened(data)
    members = [data.fit.x[data.fit.s == label] for label in range(data.classes)]
    moments, total = [rows.T @ rows for rows in members], len(data.fit.s)
    common, scorers = sum(moments) / total, []
    compared = range(data.classes == 2, data.classes)  # with two classes, one difference is a multiple of the other
    counts = np.array([max(1, len(members[label])) for label in compared])[:, None]
    differences = (np.array([moments[label] for label in compared]) / counts[..., None] - common).astype(np.float32)
    for end in whitening.bands:
        values, axes = np.linalg.eigh(differences[:, :end, :end])
        edges = 2 * np.sqrt(end * (1 / counts - 1 / total))
        for threshold in THRESHOLDS:
            weights = np.sign(values) * np.maximum(np.abs(values) - threshold * edges, 0)
            scorers.append(partial(_scores, axes, weights.astype(np.float32), data.classes))
    return after(whitening, data.best(*scorers))


def _scores(axes: Array, weights: Array, classes: int, x: Array) -> Array:
    scores = np.zeros((len(x), classes), np.float32)
    for label, (own_axes, own_weights) in enumerate(zip(axes, weights, strict=True), classes - len(axes)):
        scores[:, label] = np.square(x[:, : len(own_axes)] @ own_axes) @ own_weights
    return scores
