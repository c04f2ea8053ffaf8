"""The ensemble's general learners. Each limits its rows and steps, so its time is bounded on any table."""

import math

import numpy as np

from oversight_protocol import Array

from ..nn import Affine, Net
from ..nn.activations import gate, relu
from .data import ProbeData, Scorer, after, take
from .descent import descend
from .geometry import squared_distances
from .kernel import fit_kernel
from .logistic import logistic_regression
from .scaling import Scaler, clip_tails
from .trees import BoostedTrees, fit_trees

NARROW = 36  # up to this width, a tree sees most columns
MOST_USED = 40


def linear(data: ProbeData) -> Scorer:
    """Logistic regression on raw rows. It is strictly linear in them, so it tests what a linear eraser promises."""
    scaler = Scaler.fit(data.fit.x[: 2**22 // data.width])
    return _logistic(data, lambda x: scaler(x).astype(np.float32, copy=False))


def clipped(data: ProbeData) -> Scorer | None:
    """Logistic regression on clipped columns, if any has extreme values.

    A linear eraser balances a column's rare, far values against its many near ones, and clipping upsets that balance.
    """
    return _logistic(data, clip_tails) if np.abs(data.fit.x[:4096]).max() > 8 else None


def _logistic(data: ProbeData, view: Scorer) -> Scorer:
    """Fit logistic regression with ever weaker penalties, for as long as that helps on the held rows."""
    data = data.at_most(max(2000, data.effort * 5e7 / (data.width * math.sqrt(data.classes)))).through(view)
    best, most = None, -math.inf
    for ridge in (100.0 * data.width, 3.0 * data.width, 0.1 * data.width, 0.02):
        net = logistic_regression(data.fit.x, data.fit.s, data.prior, ridge, best)
        if (read := data.reads(net)) < most:
            break
        best, most = net, read
    assert best
    return after(view, best)


def network(data: ProbeData) -> Scorer:
    """A network of two hidden layers. The first is gated, so that it quickly learns products and variances."""
    rng, rows, inputs = data.rng, len(data.fit.s), data.width
    width = 64 if rows * inputs < 150_000 else 128
    net = Net(
        *(Affine.random(rng, inputs, 2 * width, 0.5), gate, Affine.random(rng, width, 64), relu),
        Affine.random(rng, 64, data.classes, 0.3),
    )
    steps = data.effort * min(max(1500, rows / 8), 1.5e9 / net.parameters.size)
    rate = 0.01 * min(1, (32 / inputs) ** 0.5)
    return after(clip_tails, descend(net, data, steps, rate, decay=min(0.5, 1000 / rows), noise=0.1, view=clip_tails))


def trees(data: ProbeData) -> Scorer:
    """Gradient-boosted trees. If they read a wide table, they are fitted again on the columns that they used most.

    Each tree sees only a share of a wide table, so it seldom has all the columns of an interaction.
    """
    share = min(0.8, max(0.15, 30 / data.width)) if data.width > 8 else 1.0
    first = _boosted(data, feature_fraction=share)
    if data.width <= NARROW or not data.shows(bits := data.reads(first)) or bits < data.best_bits / 3:
        return first
    gains = first.gains
    used = take(np.argsort(-gains, kind="stable")[: np.clip(np.sum(gains > 2 * np.quantile(gains, 0.4)), 1, MOST_USED)])
    narrow = data.through(used)
    deep, shallow = _boosted(narrow, feature_fraction=0.8), _boosted(narrow, num_leaves=5, learning_rate=0.25)
    return data.best(first, after(used, deep), after(used, shallow))


def _boosted(data: ProbeData, **overrides: float) -> BoostedTrees:
    each = 1 if data.classes == 2 else data.classes
    data = data.at_most(max(2000, data.effort * 2e7 / (data.width * each)))
    rows = len(data.fit.s)
    rounds = int(np.clip(data.effort * 2e9 / (each * data.width * (rows + 4000)), 5, 400 * data.effort + 5))
    settings = {
        "num_leaves": 31 if rows > 4000 else 15,
        "learning_rate": 0.1 if rounds >= 100 else 0.2,
        "max_bin": 255 if data.width <= 64 else 63,
        "min_data_in_leaf": int(np.clip(rows // 20, 3, 20)),
        "lambda_l2": 1.0,
    }
    return fit_trees(data.fit, data.held, data.classes, rounds, data.rng, settings | overrides)


def kernel(data: ProbeData) -> Scorer:
    """Kernel ridge regression."""
    data = data.at_most(8192 * data.effort + 512).through(clip_tails)
    return after(clip_tails, fit_kernel(data.fit, data.held, data.prior, 512 if data.effort >= 0.5 else 128))


def neighbours(data: ProbeData) -> Scorer:
    """Let the nearest rows vote on the secret.

    Calibration may flip the votes, because after some censors a row's nearest neighbour tends to have another secret.
    """
    data = data.at_most(min(16_384, data.effort * 4e6 / data.width) + 512).through(clip_tails)
    known, labels = data.fit.x, data.fit.s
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
            tally = np.tile(0.5 * data.prior, (len(near), 1))
            for rank in range(most):
                tally[np.arange(len(near)), near[:, rank]] += math.exp(-rank / reach)
            return np.log(tally / data.prior)

        return votes

    votes = data.at_most(1).through(nearest).best(*map(voting, (0.5, 2, 6, 20)))
    return lambda x: votes(nearest(clip_tails(x)))
