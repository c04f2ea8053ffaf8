"""Logistic regression as one dense layer: the linear overseer, and the last layer of most decoders."""

import warnings
from dataclasses import dataclass

import numpy as np

from oversight_protocol import Array, Dense

ABSENT = -10.0  # the logit of a class that no row has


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
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    scaler, present = Scaler.fit(x), np.unique(s)
    weight, bias = np.zeros((classes, len(scaler.centre))), np.full(classes, ABSENT)
    bias[present] = 0
    if len(present) > 1:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = LogisticRegression(C=1 / ridge, max_iter=60, tol=1e-3).fit(scaler(x), s)
        fitted = present[-len(model.coef_) :]  # two classes get one row, for the second
        weight[fitted], bias[fitted] = model.coef_ / scaler.spread, model.intercept_
    return Dense(weight, bias - weight @ scaler.centre)
