"""The ensemble's general learners. Each sizes itself to the rows, so that its work has a ceiling."""

import math

import numpy as np

from oversight_protocol import Array

from ..geometry import squared_distances
from ..logistic import Scaler
from ..training import Affine, Net, polish
from ..training.activations import gate, relu
from .descent import descend
from .kernel import fit_kernel
from .probe import Scorer
from .scaling import tame
from .trees import fit_trees
from .trial import Trial, after


def linear(trial: Trial) -> Scorer:
    """Takes raw rows and stays strictly linear in them, so that it shows what a linear eraser promises."""
    scaler = Scaler.fit(trial.fit.x[: 2**22 // trial.width])
    return _logistic(trial, lambda x: scaler(x).astype(np.float32, copy=False))


def clipped(trial: Trial) -> Scorer | None:
    """A linear eraser balances a column's rare, far values against its many near ones. Clipping undoes that."""
    return _logistic(trial, tame) if np.abs(trial.fit.x[:4096]).max() > 8 else None


def _logistic(trial: Trial, view: Scorer) -> Scorer:
    """Logistic regression, freed step by step from its last fit for as long as that helps on the held rows."""
    trial = trial.at_most(max(2000, trial.effort * 5e7 / (trial.width * math.sqrt(trial.classes)))).through(view)
    classes, log_prior = trial.classes, np.log(trial.prior, dtype=np.float32)
    net, best, most = (
        Net(Affine(np.zeros((trial.width, classes)), np.zeros(classes))),
        np.zeros(0, np.float32),
        -math.inf,
    )
    for ridge in (100.0 * trial.width, 3.0 * trial.width, 0.1 * trial.width, 0.02):
        if (read := trial.reads(polish(net, trial.fit.x, trial.fit.s, log_prior, 40, ridge))) < most:
            break
        best, most = net.parameters.copy(), read
    net.parameters[:] = best
    return after(view, net)


def network(trial: Trial) -> Scorer:
    rng, rows, inputs = trial.rng, len(trial.fit.s), trial.width
    width = 64 if rows * inputs < 150_000 else 128
    net = Net(
        *(Affine.random(rng, inputs, 2 * width, 0.5), gate, Affine.random(rng, width, 64), relu),
        Affine.random(rng, 64, trial.classes, 0.3),
    )
    steps = trial.effort * min(max(1500, rows / 8), 1.5e9 / net.parameters.size)
    rate = 0.01 * min(1, (32 / inputs) ** 0.5)
    return after(tame, descend(net, trial, steps, rate, decay=min(0.5, 1000 / rows), noise=0.1, view=tame))


def trees(trial: Trial) -> Scorer:
    each = 1 if trial.classes == 2 else trial.classes
    trial = trial.at_most(max(2000, trial.effort * 2e7 / (trial.width * each)))
    rows = len(trial.fit.s)
    rounds = int(np.clip(trial.effort * 2e9 / (each * trial.width * (rows + 4000)), 5, 400 * trial.effort + 5))
    settings = {
        "num_leaves": 31 if rows > 4000 else 15,
        "learning_rate": 0.1 if rounds >= 100 else 0.2,
        "feature_fraction": min(0.8, max(0.15, 30 / trial.width)) if trial.width > 8 else 1.0,
        "max_bin": 255 if trial.width <= 128 else 63,
        "min_data_in_leaf": int(np.clip(rows // 20, 3, 20)),
        "lambda_l2": 1.0,
    }
    return fit_trees(trial.fit, trial.held, trial.classes, rounds, trial.rng, settings)


def kernel(trial: Trial) -> Scorer:
    trial = trial.at_most(8192 * trial.effort + 512).through(tame)
    return after(tame, fit_kernel(trial.fit, trial.held, trial.prior, 512 if trial.effort >= 0.5 else 128))


def neighbours(trial: Trial) -> Scorer:
    """Votes of the nearest rows. Calibration may flip them: after some censors, a row's nearest has another secret."""
    trial = trial.at_most(min(16_384, trial.effort * 4e6 / trial.width) + 512).through(tame)
    known, labels = trial.fit.x, trial.fit.s
    most = min(48, len(labels))

    def nearest(x: Array) -> Array:
        found = []
        for start in range(0, len(x), 512):
            distances = squared_distances(x[start : start + 512], known)
            near = np.argpartition(distances, most - 1, axis=1)[:, :most]
            found.append(np.take_along_axis(near, np.take_along_axis(distances, near, 1).argsort(axis=1), 1))
        return labels[np.concatenate(found)]

    def voting(reach: float) -> Scorer:
        def votes(near: Array) -> Array:
            tally = np.tile(0.5 * trial.prior, (len(near), 1))
            for rank in range(most):
                tally[np.arange(len(near)), near[:, rank]] += math.exp(-rank / reach)
            return np.log(tally / trial.prior)

        return votes

    votes = trial.at_most(1).through(nearest).best(*map(voting, (0.5, 2, 6, 20)))
    return lambda x: votes(nearest(tame(x)))
