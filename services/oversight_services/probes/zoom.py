"""Flexible models for the few columns or directions that a search has singled out."""

import numpy as np

from oversight_protocol import Array

from ..nn import Affine, Net, fit_lbfgs
from ..nn.activations import Backward, circle, product, relu
from .data import ProbeData, Scorer
from .descent import descend

UNITS = 32


def zoom(data: ProbeData, directions: Array, frequency: float = 1.5) -> Net:
    """Train a network of periodic units on a few directions. They start at `directions` (columns, k) and may turn."""
    rng, count = data.rng, directions.shape[1]
    waves = Affine(rng.normal(0, frequency, (count, UNITS)), np.zeros(UNITS))
    net = Net(
        *(Affine(directions, np.zeros(count), 0.15), waves, circle),
        *(Affine.random(rng, 2 * UNITS, 48), relu, Affine.random(rng, 48, data.classes)),
    )
    return descend(net, data, 1500 * min(data.effort, 3), 0.015)


def sharpened(data: ProbeData, directions: Array) -> Net:
    """Fit the product of the rows' signs along `directions` (columns, k), which may turn."""
    first = Affine(2 * directions, np.zeros(directions.shape[1]))
    net = Net(first, product, Affine(np.zeros((1, data.classes)), np.zeros(data.classes)))
    return fit_lbfgs(net, data.fit.x, data.fit.s, np.log(data.prior, dtype=np.float32), 80)


def bent(data: ProbeData, w: Array) -> Scorer:
    """Fit waves of the frequencies `w` (columns, k), with a learned, nonlinear correction to their phases."""
    rng, count = data.rng, w.shape[1]

    def bend(x: Array) -> tuple[Array, Backward]:
        grads = np.ones_like(x)
        curved = np.tanh(x[:, count:])
        grads[:, count:] -= curved * curved
        return np.hstack([x[:, :count], curved]), lambda grad: grad * grads

    # The straight part is split between two layers so that a step in either moves the phase about as far.
    lengths = np.linalg.norm(w, axis=0) + 1e-6
    hidden = Affine.random(rng, data.width, UNITS, 0.7)
    first = Affine(np.hstack([w / lengths, hidden.weight]), np.r_[np.zeros(count), 5 * hidden.bias], 0.15)
    phases = Affine(np.vstack([np.diag(lengths), np.zeros((UNITS, count))]), np.zeros(count), 0.5)
    net = Net(first, bend, phases, circle, Affine.random(rng, 2 * count, data.classes, 0.01))
    return descend(net, data, 1500 * min(data.effort, 3), 0.05)
