"""Logistic regression as one dense layer: the linear overseer, and the last layer of most decoders."""

from dataclasses import dataclass

import numpy as np

from oversight_protocol import Array, Dense

from .training import Affine, Net, polish

ABSENT = 5e-5  # the chance of a class that no row has


@dataclass(frozen=True, eq=False)
class Scaler:
    """Flattens rows and gives each column mean 0 and variance 1."""

    centre: Array
    spread: Array

    @classmethod
    def fit(cls, x: Array) -> "Scaler":
        x = x.reshape(len(x), -1)
        centre, spread = x.mean(axis=0, dtype=np.float64), x.std(axis=0, dtype=np.float64)
        varies = spread > 1e-7 * np.abs(centre) + 1e-30
        return cls(centre.astype(np.float32), np.where(varies, spread, 1).astype(np.float32))

    def __call__(self, x: Array) -> Array:
        return (x.reshape(len(x), -1) - self.centre) / self.spread


def fit_logistic(x: Array, s: Array, classes: int, ridge: float = 1.0) -> Dense:
    scaler, counts = Scaler.fit(x), np.bincount(s, minlength=classes)
    offsets = np.log(np.maximum(counts / len(s), ABSENT), dtype=np.float32)
    layer = Affine(np.zeros((len(scaler.centre), classes)), np.zeros(classes))
    # Two classes share one weight between their two columns, and so would feel half of the penalty.
    polish(Net(layer), scaler(x).astype(np.float32), s, offsets, 40, ridge * (2 if classes == 2 else 1))
    weight = layer.weight.T.astype(np.float64) / scaler.spread
    return Dense(weight, layer.bias + offsets - weight @ scaler.centre)
