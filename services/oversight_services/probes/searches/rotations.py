"""Searches for codes that lie along mixtures of the columns."""

import numpy as np

from oversight_protocol import Array

from ..data import ProbeData, Scorer, after
from ..directions import sharpen
from ..whitening import Whitening
from ..zoom import zoom
from .cells import cells
from .frequencies import Grid, climb, scatter
from .parities import parity
from .reduction import crests
from .residuals import Residuals
from .sparse import sparse
from .waves import CHECKED, Pursuit, on_grids

MOST_DIRECTIONS = 32
MOST_SOURCES = 64
SLOW = 2.0  # `directions` finds waves below this frequency by itself


def whitening(data: ProbeData, most: int = MOST_DIRECTIONS) -> Whitening:
    """Return the map to the leading principal components."""
    return Whitening.fit(data.fit.x[: max(1024, min(8192, 2**21 // data.width))], most, data.rng)


def slanted(data: ProbeData) -> Scorer | None:
    """Search for waves in any direction, and then fit any pattern in the space that those waves span."""
    white, whole = whitening(data), data.width <= MOST_DIRECTIONS
    wide, data = data, data.at_most(32_768).through(white)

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
        starts = data.effort * min(3000 if whole else 1500, 30 * data.width**2) * 2400 / max(2400, len(residuals.x))
        return scatter(residuals, data.rng, int(starts) + CHECKED, CHECKED)

    pursuit = Pursuit(data).run([from_variances, from_crests, from_anywhere])
    scorer = pursuit.finished()
    if scorer and pursuit.scorer and data.deserves_polish(data.reads(scorer)):
        axes, lengths, _ = np.linalg.svd(pursuit.w, full_matrices=False)
        spanned = axes[:, lengths > lengths[0] / 4][:, :5]
        scorer = data.best(scorer, zoom(data, spanned))
        if not whole and np.linalg.norm(pursuit.w, axis=0).max() > SLOW:
            return wide.best(after(white, scorer), sharpen(wide, white.matrix @ spanned))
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
    """Undo a mixing of independent sources, by principal and independent components, and search the sources."""
    if data.width < 2:
        return None
    white = whitening(data, MOST_SOURCES)
    if data.width > MOST_SOURCES or len(white.bands) > 1:  # only among equal variances is no component a better bet
        white = white.leading(MOST_DIRECTIONS)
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
        if not data.solved(independent.bits):
            found.append(cells(unmixed, 3) if data.width <= MOST_DIRECTIONS else sparse(unmixed))
        scorers = [after(sources, scorer) for scorer in found if scorer]
    return after(white, data.best(*filter(None, scorers)))
