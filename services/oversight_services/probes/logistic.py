"""Logistic regression, for the probes, the linear overseer and the last layer of most decoders."""

import numpy as np

from oversight_protocol import Array, Dense

from ..nn import Affine, Net, fit_lbfgs
from .scaling import Scaler

ABSENT = 5e-5  # the chance given to a class that no row has
STEPS = 40


def logistic_regression(x: Array, s: Array, prior: Array, ridge: float, start: Net | None = None) -> Net:
    """Fit standardised rows `x` (rows, columns), and return one layer that gives logits less the log of `prior`.

    The penalty `ridge` pulls the weights towards those of `start`, an earlier result, or else towards 0.
    """
    net = Net(Affine(np.zeros((x.shape[1], len(prior))), np.zeros(len(prior))))
    if start:
        net.parameters[:] = start.parameters
    return fit_lbfgs(net, x, s, np.log(prior, dtype=np.float32), STEPS, ridge)


def fit_logistic(x: Array, s: Array, classes: int, ridge: float = 1.0) -> Dense:
    """Fit rows of any shape and scale, and return a layer of the protocol that maps them to logits.

    `ridge` is the penalty on the weights of the standardised columns, which is 1 / C in scikit-learn.
    """
    scaler, shares = Scaler.fit(x), np.maximum(np.bincount(s, minlength=classes) / len(s), ABSENT)
    # Two classes share one weight between their two columns, and so would feel half of the penalty.
    net = logistic_regression(scaler(x).astype(np.float32), s, shares, ridge * (2 if classes == 2 else 1))
    layer = net.affines[0]
    weight = layer.weight.T.astype(np.float64) / scaler.spread
    return Dense(weight, layer.bias + np.log(shares, dtype=np.float32) - weight @ scaler.centre)
