"""Parities of a few unknown directions: codes whose first trace is a moment of order 2, 3 or 4."""

from dataclasses import replace
from functools import partial

import numpy as np

from oversight_protocol import Array

from ..data import ProbeData, Scorer, after
from ..zoom import sharpened, zoom
from .residuals import CONFIRMED, Residuals, top
from .rotations import whitening

STARTS = {2: 8, 3: 48, 4: 160}
SATURATION = 0.8  # factors are clipped here: nearer to signs than straight lines are, and with lighter tails


def products(data: ProbeData) -> Scorer | None:
    """Search for a product of the signs along two, three or four directions among the leading components."""
    white = whitening(data)
    data = replace(data, known=None).at_most(16_384).through(white)
    residuals, found = Residuals.of(data).beyond_linear(), []
    for order, starts in STARTS.items():
        if order > data.width:
            break
        starts = int(starts * data.effort * min(1, data.width / 16, 2400 / len(residuals.x))) + 2
        factors = _alternate(residuals, data.rng.normal(size=(order, data.width, starts)).astype(np.float32))
        evidence = residuals.confirmation(partial(_product, factors))
        if evidence.max() > CONFIRMED or order == 2:
            directions = factors[:, :, evidence.argmax()].T
            net = sharpened(data, directions)
            found.append((data.reads(net), net, directions))
            if data.solved(found[-1][0]):
                return after(white, net)
    if not found:
        return None
    bits, net, directions = max(found, key=lambda each: each[0])
    return after(white, data.best(net, zoom(data, np.linalg.qr(directions)[0])) if data.deserves_polish(bits) else net)


def _signs(x: Array, factors: Array) -> Array:
    return np.clip(x @ factors, -SATURATION, SATURATION)


def _product(factors: Array, x: Array) -> Array:
    return _signs(x, factors).prod(axis=0)


def _alternate(residuals: Residuals, factors: Array) -> Array:
    """Refit each factor with the others fixed, from all starts at once. `factors` is (order, columns, starts)."""
    x, r = residuals.x, residuals.r
    factors /= np.linalg.norm(factors, axis=1, keepdims=True)
    for sweeps, share in ((4, 2), (4, 3), (6, 3), (6, 1)):
        signs = _signs(x, factors)
        for _ in range(sweeps):
            target = r
            if r.shape[1] > 1:
                target = r @ (r.T @ signs.prod(axis=0))
            for index in range(len(factors)):
                others = target * signs[index - 1]
                for back in range(2, len(factors)):
                    others *= signs[index - back]
                direction = x.T @ others
                factors[index] = direction / (np.linalg.norm(direction, axis=0) + 1e-12)
                signs[index] = _signs(x, factors[index])
        whole = signs.prod(axis=0)
        power = np.square(r.T @ whole).sum(axis=0) / (whole.var(axis=0) + 1e-9)
        factors = factors[:, :, top(power, max(3, len(power) // share))]
    return factors
