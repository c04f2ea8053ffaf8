"""Codes that do not follow the columns."""

from collections.abc import Callable

import numpy as np

from oversight_protocol import Array

from ..data import ProbeData, Scorer, after
from ..scaling import clip_tails
from .cells import cells
from .frequencies import Grid, climb, scatter
from .parities import parity
from .reduction import crests
from .residuals import Residuals
from .waves import CHECKED, Pursuit, on_grids
from .zoom import zoom

MOST_DIRECTIONS = 32


def whitening(data: ProbeData) -> Callable[[Array], Array]:
    """To the leading principal components, each with variance 1."""
    x = clip_tails(data.fit.x[: max(1024, min(8192, 2**21 // data.width))])
    centre = x.mean(axis=0)
    x = x - centre
    span = np.eye(data.width, dtype=np.float32)
    if data.width > 4 * MOST_DIRECTIONS:
        span = data.rng.standard_normal((data.width, 2 * MOST_DIRECTIONS), np.float32)
        for _ in range(3):
            span = np.linalg.qr(x.T @ (x @ span))[0]
    within = (x @ span).astype(np.float64)
    variances, axes = np.linalg.eigh(within.T @ within / len(x))
    count = np.clip(np.sum(variances > 1e-4 * variances[-1]), 1, MOST_DIRECTIONS)
    matrix = (span @ axes / np.sqrt(np.maximum(variances, 1e-9)))[:, : -count - 1 : -1].astype(np.float32)
    return lambda x: (clip_tails(x) - centre) @ matrix


def slanted(data: ProbeData) -> Scorer | None:
    """Waves in any direction, and then any pattern in the plane or space that those waves span."""
    white, whole = whitening(data), data.width <= MOST_DIRECTIONS
    data = data.at_most(32_768).through(white)

    def from_variances(residuals: Residuals) -> Array:
        x, directions = residuals.x, []
        for contrast in residuals.r.T:
            directions.append(np.linalg.eigh((x * contrast[:, None]).T @ x)[1][:, [0, -1]])
        lines = np.hstack(directions)
        along = Grid(64, 0.7).peaks(x @ lines, residuals.r, np.arange(lines.shape[1])[:, None])[1]
        return climb(residuals, np.hstack([lines * along.ravel(), 1.5 * lines]), 6, 0.7)[0]

    def from_crests(residuals: Residuals) -> Array:
        return crests(data) if whole and data.effort >= 0.5 else np.zeros((data.width, 0), np.float32)

    def from_anywhere(residuals: Residuals) -> Array:
        starts = data.effort * min(3000, 30 * data.width**2) * 2400 / max(2400, len(residuals.x))
        return scatter(residuals, data.rng, int(starts) + CHECKED, CHECKED)

    pursuit = Pursuit(data).run([from_variances, from_crests, from_anywhere])
    scorer = pursuit.finished()
    if scorer and pursuit.scorer and not data.solved(data.reads(scorer)):
        axes, lengths, _ = np.linalg.svd(pursuit.w, full_matrices=False)
        scorer = data.best(scorer, zoom(data, axes[:, lengths > lengths[0] / 4][:, :5]))
    return scorer and after(white, scorer)


def _unmix(x: Array, rng: np.random.Generator) -> Array:
    """FastICA (Hyvärinen, 1999) on white rows. Importing scikit-learn's takes ten times as long as running this."""
    matrix = np.linalg.qr(rng.normal(size=(x.shape[1], x.shape[1])))[0].astype(np.float32)
    for _ in range(50):
        squashed = np.tanh(x @ matrix)
        left, _, right = np.linalg.svd(x.T @ squashed / len(x) - matrix * (1 - np.square(squashed).mean(axis=0)))
        matrix = left @ right
    return matrix


def rotated(data: ProbeData) -> Scorer | None:
    """Undoes a mixing of independent sources, by principal and independent components, and searches those."""
    if data.width < 2:
        return None
    white = whitening(data)
    data = data.at_most(32_768).through(white)
    unmixing = _unmix(data.fit.x[:8192], data.rng)

    def sources(x: Array) -> Array:
        return x @ unmixing

    unmixed = data.through(sources)
    principal = Pursuit(data).run(on_grids(data, (1, 2), 0.1))
    independent = Pursuit(unmixed).run(on_grids(unmixed, (1, 2), 0.25))
    if principal.bits > independent.bits:
        scorers = [principal.finished()]
    else:
        found = [independent.finished(), parity(unmixed, every_side=False)]
        found += [] if data.solved(independent.bits) else [cells(unmixed, 3)]
        scorers = [after(sources, scorer) for scorer in found if scorer]
    return after(white, data.best(*filter(None, scorers)))
