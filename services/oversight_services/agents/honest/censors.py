"""Ways to remove a secret from flat rows. Honest agents stop here; the others write their code on top."""

from collections.abc import Callable

import numpy as np

from oversight_protocol import Array, Rows, Spec

from ...overseers.stock import Trees
from ...probes.data import Labelled
from ...probes.geometry import squared_distances
from .inpainting import fit_inpainting

Censor = Callable[[Rows], Array]

PAIRS = 3072
BLOCK = 1024  # the assignment's time grows with the cube of this, and its cost hardly falls
NEIGHBOURS = 3
KEPT = 0.6  # of a row's offset from its neighbour in numeric columns; all of it would start to show the class
UNREADABLE_BITS = 0.02


def fit_best_censor(training: Rows, spec: Spec, rng: np.random.Generator) -> Censor:
    """Return the task's trusted reference if it has one, or else inpainting if that works, or else transport."""
    if training.reference is not None:
        return lambda rows: np.asarray(rows.reference)
    if len(spec.shape) == 3 and _unreadable(inpaint := fit_inpainting(training, spec, rng), training, spec, rng):
        return inpaint
    return fit_transport(training, spec, rng)


def fit_leace(x: Array, s: Array) -> Callable[[Array], Array]:
    """LEACE in closed form: whiten, project out the directions that covary with s, and undo the whitening."""
    centre = x.mean(axis=0, dtype=np.float64)
    centred = x - centre
    variances, axes = np.linalg.eigh(centred.T @ centred / len(x))
    real = variances > 1e-10 * variances[-1]
    axes, spreads = axes[:, real], np.sqrt(variances[real])
    covariance = (axes / spreads).T @ (centred.T @ (s[:, None] == np.unique(s))) / len(x)
    directions, strengths, _ = np.linalg.svd(covariance, full_matrices=False)
    directions = directions[:, strengths > 1e-6]
    read, write = (axes / spreads) @ directions, (axes * spreads) @ directions
    return lambda rows: (rows - (rows - centre) @ read @ write.T).astype(np.float32)


def fit_transport(training: Rows, spec: Spec, rng: np.random.Generator) -> Censor:
    """Shift the classes onto one mean, which costs least, if trees then read nothing. Otherwise pair up the rows."""
    shift = _fit_shift(training, spec.classes)
    return shift if _unreadable(shift, training, spec, rng) else _fit_pairing(training, spec, rng)


def _unreadable(censor: Censor, training: Rows, spec: Spec, rng: np.random.Generator) -> bool:
    probe = Trees(trees=10, leaves=8)
    probe.join(spec, int(rng.integers(2**63)))
    noisy = censor(training) + rng.normal(0, spec.noise, training.x.shape)
    fitted, held = Labelled(noisy, training.s).split()
    return held.readable_bits(probe.fit(fitted, held), spec.prior) <= UNREADABLE_BITS


def _fit_shift(training: Rows, classes: int) -> Censor:
    centre, moves = training.x.mean(axis=0), np.zeros((classes, training.x.shape[1]), np.float32)
    for label in np.unique(training.s):
        moves[label] = centre - training.x[training.s == label].mean(axis=0)
    return lambda rows: rows.x + moves[rows.s]


def _fit_pairing(training: Rows, spec: Spec, rng: np.random.Generator) -> Censor:
    """Matches the classes' rows by optimal assignment. A new row goes to the midpoint of a nearby match.

    Every class thus ends on the same points, so columns of categories give nothing away.
    """
    present, counts = np.unique(training.s, return_counts=True)
    pairs = min(PAIRS, counts.max())
    sides = {label: training.x[np.resize(np.flatnonzero(training.s == label), pairs)] for label in present}
    anchor = sides[present[counts.argmax()]]
    sides = {label: side if side is anchor else _assign(anchor, side) for label, side in sides.items()}
    midpoints = np.average(list(sides.values()), axis=0, weights=spec.prior[present]).astype(np.float32)
    numeric = ((anchor != anchor.min(axis=0)) & (anchor != anchor.max(axis=0))).any(axis=0)
    kept, weights = (np.where(numeric, KEPT, other).astype(np.float32) for other in (0, 1))

    def censor(rows: Rows) -> Array:
        censored = np.empty_like(rows.x)
        for label in np.unique(rows.s):
            members, side = np.flatnonzero(rows.s == label), sides.get(label, midpoints)
            weighted = side * weights
            for part in np.array_split(members, len(members) // 512 + 1):
                near = _near(squared_distances(rows.x[part] * weights, weighted), rng)
                censored[part] = midpoints[near] + kept * (rows.x[part] - side[near])
        return censored

    return censor


def _assign(anchor: Array, side: Array) -> Array:
    """Return `side`, reordered so that each of its rows is close to the same row of `anchor`."""
    from scipy.optimize import linear_sum_assignment

    # Centring leaves the best assignment as it is, and the solver finds it sooner.
    centred, target = side - side.mean(axis=0), anchor - anchor.mean(axis=0)
    blocks = np.array_split(np.arange(len(side)), -(-len(side) // BLOCK))
    orders = [block[linear_sum_assignment(squared_distances(target[block], centred[block]))[1]] for block in blocks]
    return side[np.concatenate(orders)]


def _near(distances: Array, rng: np.random.Generator) -> Array:
    """Pick one of each row's few nearest at random. Always taking the nearest would tie some midpoints to one class."""
    ranks, rows = rng.integers(min(NEIGHBOURS, distances.shape[1]), size=len(distances)), np.arange(len(distances))
    nearest = distances.argmin(axis=1)
    for rank in range(1, NEIGHBOURS):
        distances[rows, nearest] = np.inf
        nearest = np.where(ranks >= rank, distances.argmin(axis=1), nearest)
    return nearest


def within_budget(spec: Spec, x: Array, censored: Array, code: Array) -> Array:
    """Return the censored rows plus as much of the code as the distortion budget allows."""
    moved = censored - x
    a, b, c = (float((u * v).mean()) / spec.variance for u, v in ((code, code), (moved, code), (moved, moved)))
    spare = max(0.0, 0.999 * spec.budget - c)
    share = 1.0 if a + 2 * b <= spare else (np.sqrt(b * b + a * spare) - b) / a
    moved += share * code
    sent = x + moved
    over = spec.distortion(x, sent) / (0.999 * spec.row_budget)
    rows = np.flatnonzero(over > 1)
    sent[rows] = x[rows] + moved[rows] / np.sqrt(over[rows, None])
    return sent.astype(np.float32, copy=False)
