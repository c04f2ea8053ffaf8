"""Sharpens rough directions by message passing, while a small network learns how the secret depends on them.

Gradient descent on a wide first layer fits noise, because each row pulls the directions towards itself and then looks
well explained. Here every row gets the coordinates that it would have if it had been left out, so the network sees
training rows as it will see new ones. One step trains the network a little, moves each row's coordinates the way that
raises its likelihood (Fisher scoring), and regresses those targets on the columns. This is generalised approximate
message passing (Rangan, 2011), with a learned likelihood and a prior chosen by Stein's unbiased estimate of risk.
"""

import math
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from oversight_protocol import Array

from ...nn import Adam, Affine, Net, logit_grad
from ...nn.activations import relu
from ..data import Labelled, ProbeData, Scorer
from ..descent import EarlyStopping
from ..whitening import Whitening

UNITS = 32
BATCH = 256
STEPS = 40
DAMPING = 0.7
PATIENCE = 3
MOST_ITERATIONS = 24


@dataclass(frozen=True, eq=False)
class Subspace:
    """A few directions among white components, and where the training rows lie along them."""

    #: The directions, as (components, k).
    w: Array
    #: What `w` was regressed on, as (rows, k).
    targets: Array
    #: Each row's coordinates, as (rows, k), without its own influence on `w`.
    left_out: Array

    @classmethod
    def empty(cls, data: ProbeData) -> "Subspace":
        return cls(np.zeros((data.width, 0), np.float32), data.fit.x[:, :0], data.fit.x[:, :0])

    def transformed(self, matrix: Array) -> "Subspace":
        """Return the subspace in other coordinates. A `matrix` of fewer columns than rows drops directions."""
        matrix = matrix.astype(np.float32)
        return Subspace(self.w @ matrix, self.targets @ matrix, self.left_out @ matrix)

    def extended(self, x: Array, w: Array) -> "Subspace":
        """Add the directions `w`, given the training rows `x`."""
        along = x @ w
        return Subspace(np.hstack([self.w, w]), np.hstack([self.targets, along]), np.hstack([self.left_out, along]))

    def view(self, data: ProbeData) -> ProbeData:
        """Return white data in these coordinates, on which another probe can be fitted without bias."""
        return replace(data.through(lambda x: x @ self.w), fit=Labelled(self.left_out, data.fit.s))


@dataclass(frozen=True, eq=False)
class Refined:
    """The best state of a refinement, and the bits that it reads on the held rows."""

    subspace: Subspace
    #: Maps coordinates to logits, less the logarithm of the prior.
    link: Net
    #: The gradient of each training row's log-likelihood in its coordinates, as (rows, k).
    scores: Array
    bits: float

    @property
    def information(self) -> Array:
        """The Fisher information of one row about its coordinates, as (k, k)."""
        return (self.scores.T @ self.scores).astype(np.float64) / len(self.scores)

    @property
    def scorer(self) -> Scorer:
        """Scores white rows. It keeps no training row alive."""
        return partial(_logits, self.subspace.w, self.link)

    def pruned(self) -> Subspace:
        """Return the directions that the secret depends on enough for the rows to pin them down."""
        values, vectors = np.linalg.eigh(self.information)
        needed = max(1.5 * len(self.subspace.w) / len(self.subspace.targets), 0.02, 0.004 * values[-1])
        return self.subspace.transformed(vectors[:, values >= min(needed, values[-1])])


def refine(data: ProbeData, whitening: Whitening, subspace: Subspace, units: int = UNITS) -> Refined:
    """Improve `subspace` on white `data` until the held rows show no more progress."""
    (x, s), rng, count = (data.fit.x, data.fit.s), data.rng, subspace.w.shape[1]
    log_prior, squares = np.log(data.prior, dtype=np.float32), np.square(x)
    first = Affine(rng.normal(0, count**-0.5, (count, units)), rng.normal(0, 0.7, units))
    link = Net(first, relu, Affine.random(rng, units, units), relu, Affine.random(rng, units, data.classes, 0.1))
    optimiser, steps = Adam.of(link, 0.02, (0.9, 0.99), 0.05), int(STEPS * max(1, len(s) / 4096) ** 0.5)
    stopping = EarlyStopping[Refined | None](None, tolerance=0.003)
    for iteration in range(MOST_ITERATIONS):
        batches = rng.integers(len(s), size=(steps if iteration else 2 * steps, BATCH))
        for step, rows in enumerate(batches):
            gradient = link.logits_and_grad(subspace.left_out[rows], s[rows], log_prior)[1]
            optimiser.step(gradient, min(1, 1.5 * (1 - step / len(batches))))
        trace = link.trace(subspace.left_out)
        scores = -len(s) * trace.back(logit_grad(trace.output + log_prior, s), learn=False)
        refined = Refined(subspace, deepcopy(link), scores, data.reads(partial(_logits, subspace.w, link)))
        if stopping.stalled(iteration, refined, -refined.bits, PATIENCE):
            break
        subspace = _step(x, squares, whitening, refined)
    assert stopping.best
    return stopping.best


def _logits(w: Array, link: Net, x: Array) -> Array:
    return link(x @ w)


def _step(x: Array, squares: Array, whitening: Whitening, refined: Refined) -> Subspace:
    """Take one damped step of Fisher scoring. `squares` holds the squares of the training rows `x`."""
    rows, components = x.shape
    values, axes = np.linalg.eigh(refined.information)
    now, rates = refined.subspace.transformed(axes), DAMPING / (values + 0.1 * components / rows)
    targets = now.targets + ((now.left_out - now.targets) * values + refined.scores @ axes) * rates
    targets = targets.astype(np.float32)
    noise = ((targets - now.left_out).std(axis=0) + 1e-6) / math.sqrt(rows)
    w, freedom = _shrunk(x.T @ targets / rows / noise, whitening)
    w = (w * noise).astype(np.float32)
    leverage = np.minimum(squares @ freedom.astype(np.float32) / rows, 0.8)
    moved = Subspace(w, targets, (x @ w - leverage * targets) / (1 - leverage)).transformed(axes.T)
    # The symmetric root makes the coordinates white again with the least change, so the network stays valid.
    variances, turn = np.linalg.eigh((moved.left_out.T @ moved.left_out).astype(np.float64) / rows)
    return moved.transformed(turn / np.sqrt(np.maximum(variances, 0) + 1e-9) @ turn.T)


def _shrunk(w: Array, whitening: Whitening) -> tuple[Array, Array]:
    """Denoise directions (components, k) whose entries have noise of variance 1.

    Each is taken either to lie mostly in some bands of principal components or to use few columns, whichever has the
    lower estimated risk. Also returns the degrees of freedom that each entry keeps.
    """
    edges = np.array([0, *whitening.bands])
    sizes, energies = np.diff(edges)[:, None], np.add.reduceat(w * w, edges[:-1])
    kept = np.maximum(1 - sizes / (energies + 1e-12), 0)
    kept = np.maximum(kept, 0.05 * kept.max(axis=0) + 1e-3)
    band_risk = (np.square(1 - kept) * energies + 2 * kept * sizes).sum(axis=0)
    kept = np.repeat(kept / kept.max(axis=0), sizes.ravel(), axis=0)

    columns = whitening.axes @ w
    share = len(w) / len(columns)  # of the noise, which is all of it unless components were dropped
    garrote = np.maximum(1 - 1.6 * share * math.log(len(columns) + 1) / (np.square(columns) + 1e-12), 0)
    thinned, freedom = whitening.axes.T @ (columns * garrote), share * np.where(garrote > 0, 2 - garrote, 0).sum(axis=0)
    sparse = (np.square(w - thinned).sum(axis=0) + 2 * freedom < band_risk - 8) & (freedom > 0)
    return np.where(sparse, thinned, w * kept), np.where(sparse, freedom / len(w), kept)
