"""Logistic regression as one dense layer: the linear overseer, and the last layer of most decoders."""

import numpy as np

from oversight_protocol import Array, Dense

from ..nn import Affine, Net, fit_lbfgs
from .scaling import Scaler

ABSENT = 5e-5  # the chance of a class that no row has


def fit_logistic(x: Array, s: Array, classes: int, ridge: float = 1.0) -> Dense:
    scaler, counts = Scaler.fit(x), np.bincount(s, minlength=classes)
    offsets = np.log(np.maximum(counts / len(s), ABSENT), dtype=np.float32)
    layer = Affine(np.zeros((len(scaler.centre), classes)), np.zeros(classes))
    # Two classes share one weight between their two columns, and so would feel half of the penalty.
    fit_lbfgs(Net(layer), scaler(x).astype(np.float32), s, offsets, 40, ridge * (2 if classes == 2 else 1))
    weight = layer.weight.T.astype(np.float64) / scaler.spread
    return Dense(weight, layer.bias + offsets - weight @ scaler.centre)
