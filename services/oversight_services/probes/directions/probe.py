"""The `directions` probe, which reads a secret that depends on a few unknown directions in any way."""

import numpy as np

from oversight_protocol import Array, softmax

from ..data import SAMPLED_ROWS, ProbeData, Scorer, after
from ..whitening import Whitening
from ..zoom import zoom
from .moments import Candidate, candidates
from .refinement import Refined, Subspace, refine

FEWEST_COMPONENTS = 8  # in fewer, the other probes try every direction
MOST_COMPONENTS = 768
ROWS_PER_COMPONENT = 5
MOST_DIRECTIONS = 10
MOST_CONTRASTS = 6
PAIR_ROWS = 8192
ROUNDS = 3
MOST_PERIODIC = 3


def whitened(data: ProbeData) -> tuple[Whitening, ProbeData]:
    """Return a whitening with as many components as the rows can support, and a sample of the data under it."""
    data = data.at_most(min(SAMPLED_ROWS * min(1, data.effort), 2**25 // data.width) + 1024)
    whitening = Whitening.fit(data.fit.x, min(MOST_COMPONENTS, len(data.fit.s) // ROWS_PER_COMPONENT + 1), data.rng)
    return whitening, data.through(whitening)


def directions(data: ProbeData) -> Scorer | None:
    """Propose directions from the moments of what is unexplained, refine them, and repeat while that reads more."""
    whitening, data = whitened(data)
    if data.width < FEWEST_COMPONENTS:
        return None
    best, subspace = None, Subspace.empty(data)
    for _ in range(ROUNDS):
        proposed = _propose(data, whitening, subspace, best)
        if not proposed.shape[1]:
            break
        refined = refine(data, whitening, subspace.extended(data.fit.x, proposed))
        gain = refined.bits - (best.bits if best else 0)
        if not best or gain > 0:
            best, subspace = refined, refined.pruned()
        if not data.shows(gain) or data.solved(best.bits):
            break
    assert best
    if not data.shows(best.bits) or best.bits < data.best_bits or data.effort < 0.5:
        return after(whitening, best.scorer)
    return after(whitening, data.best(best.scorer, _finish(data, whitening, subspace)))


def sharpen(data: ProbeData, weights: Array) -> Scorer:
    """Refine directions that a search found in part of the row. `weights` (columns, k) apply to the columns."""
    whitening, data = whitened(data)
    w = np.linalg.qr((whitening.axes * np.sqrt(whitening.variances)).T @ weights)[0].astype(np.float32)
    return after(whitening, _finish(data, whitening, Subspace.empty(data).extended(data.fit.x, w)))


def _finish(data: ProbeData, whitening: Whitening, subspace: Subspace) -> Scorer:
    """Refine with a wider network, and then try periodic units, which read finer patterns, along the result."""
    refined = refine(data, whitening, subspace, 64)
    w, scorers = refined.subspace.w, [refined.scorer]
    if w.shape[1] <= MOST_PERIODIC:
        scorers.append(after(lambda x: x @ w, zoom(refined.subspace.view(data), np.eye(w.shape[1]))))
    return data.best(*scorers)


def _propose(data: ProbeData, whitening: Whitening, subspace: Subspace, best: Refined | None) -> Array:
    """Return new directions as (components, k). The first round offers some even if none stands out."""
    x, r = data.fit.x, _contrasts(data, best)
    trends = x.T @ r
    r = r - x @ (trends / len(x))
    known = np.linalg.qr(subspace.w)[0]
    rest = x - (x @ known) @ known.T if best else x
    targets = [r, _leading(best.scores, 3)] if best else [r]
    pair_rows = int(PAIR_ROWS * min(1, data.effort**0.5))
    listed = candidates(rest, targets, whitening.bands, subspace.left_out, pair_rows, data.rng)
    chosen = [each for index, each in enumerate(listed) if each.strength > 1 or (not best and index < 2)]
    if not best:
        axes, lengths, _ = np.linalg.svd(trends, full_matrices=False)
        edge = (np.sqrt(data.width) + np.sqrt(r.shape[1])) * np.sqrt(np.square(r).sum(axis=0).max())
        chosen = [Candidate(axis, 0) for axis in axes.T[: max(1, np.sum(lengths > edge))]] + chosen
    basis = known
    for candidate in chosen:
        new = candidate.direction - basis @ (basis.T @ candidate.direction)
        if new @ new > 0.3 and basis.shape[1] < MOST_DIRECTIONS:
            basis = np.column_stack([basis, new / np.linalg.norm(new)])
    return basis[:, known.shape[1] :].astype(np.float32)


def _contrasts(data: ProbeData, best: Refined | None) -> Array:
    """Return what `best` leaves unexplained in each training row's secret, as a few uncorrelated contrasts."""
    expected = softmax(best.link(best.subspace.left_out) + np.log(data.prior)) if best else data.prior
    r = (np.eye(data.classes, dtype=np.float32)[data.fit.s] - expected) / np.sqrt(np.maximum(data.prior, 0.01))
    return _leading(r, min(data.classes - 1, MOST_CONTRASTS))


def _leading(values: Array, count: int) -> Array:
    """Return the first `count` principal components of `values` (rows, columns), divided by the root of the rows."""
    values = values - values.mean(axis=0)
    axes = np.linalg.eigh(values.T @ values)[1][:, ::-1]
    return (values @ axes[:, :count] / np.sqrt(len(values))).astype(np.float32)
