"""The `quadratic` probe, for classes whose covariances differ a little in many directions."""

from dataclasses import dataclass

import numpy as np

from oversight_protocol import Array

from ...nn import Affine, Net
from ...nn.activations import Backward
from ..data import ProbeData, Scorer, after
from ..descent import descend
from .probe import whitened

MOST_CLASSES = 12
#: Shares of the largest eigenvalue that chance gives. A difference of low rank is read best above a high threshold.
THRESHOLDS = (0.0, 0.5, 0.8)
TRAINED_TERMS = 32


@dataclass(frozen=True, eq=False)
class QuadraticForms:
    """Scores each class by a weighted sum of squares of the leading white components."""

    #: What is squared, as (components, terms).
    axes: Array
    #: Each square's weight, as (terms, classes).
    weights: Array

    def __call__(self, x: Array) -> Array:
        return np.square(x[:, : len(self.axes)] @ self.axes) @ self.weights


def quadratic(data: ProbeData) -> Scorer | None:
    """Score each class by its covariance less the common one, with the eigenvalues shrunk. Train that if it reads."""
    if data.classes > MOST_CLASSES:
        return None
    whitening, data = whitened(data)
    members = [data.fit.x[data.fit.s == label] for label in range(data.classes)]
    moments, total = np.array([rows.T @ rows for rows in members]), len(data.fit.s)
    compared = slice(data.classes == 2, None)  # with two classes, one difference is a multiple of the other
    counts = np.array([max(1, len(rows)) for rows in members], np.float32)[compared, None]
    differences, forms = moments[compared] / counts[..., None] - moments.sum(axis=0) / total, []
    for end in whitening.bands:
        values, axes = np.linalg.eigh(differences[:, :end, :end])
        edges = 2 * np.sqrt(end * np.maximum(1 / counts - 1 / total, 0))
        owners = np.eye(data.classes, dtype=np.float32)[compared].repeat(end, axis=0)
        for threshold in THRESHOLDS:
            shrunk = np.sign(values) * np.maximum(np.abs(values) - threshold * edges, 0)
            forms.append(QuadraticForms(np.hstack(list(axes)), shrunk.reshape(-1, 1) * owners))
    best = max(forms, key=data.reads)
    bits = data.reads(best)
    if data.shows(bits) and bits > data.best_bits / 3:
        return after(whitening, data.best(best, _trained(data, best)))
    return after(whitening, best)


def _trained(data: ProbeData, forms: QuadraticForms) -> Scorer:
    """Train the largest terms by gradient descent. Weight decay on the factors keeps the rank low."""

    def leading(x: Array) -> Array:
        return x[:, : len(forms.axes)]

    sizes = np.abs(forms.weights).sum(axis=1)
    kept = np.argsort(-sizes)[:TRAINED_TERMS]
    first = Affine(0.4 * forms.axes[:, kept] * np.sqrt(sizes[kept] / sizes.max() + 1e-4), np.zeros(len(kept)))
    net = Net(first, _square, Affine(np.sign(forms.weights[kept]), np.zeros(data.classes), 0.3))
    decay = min(1, 3200 / len(data.fit.s))
    return after(leading, descend(net, data.through(leading), 1000 * min(data.effort, 3), 0.01, decay=decay, noise=0.1))


def _square(x: Array) -> tuple[Array, Backward]:
    return x * x - 1, lambda grad: 2 * grad * x
