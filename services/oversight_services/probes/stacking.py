"""Ridge regression on several views of the same rows, blended by cross-validation.

Every labelled row is used both to fit and to calibrate, which matters when each one was costly to make.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from oversight_protocol import Array, calibrate

#: A dense or sparse matrix of features, with a row for each labelled row, and then for each scored one.
View = Any

FOLDS = 8
#: Penalties, as multiples of a row's mean squared length.
RIDGES = (0.3, 3.0, 30.0)
ITERATIONS = 25
#: A view joins the blend only if it agrees with the labels by this many standard errors.
EVIDENCE = 2.5


def counts(ids: Array, values: Array | float) -> View:
    """Return a sparse matrix with a column for each distinct id, which sums `values` over the ids in each row."""
    from scipy import sparse

    columns = np.unique(ids.ravel(), return_inverse=True)[1]
    rows = np.repeat(np.arange(len(ids)), ids[0].size)
    return sparse.csr_array((np.broadcast_to(values, ids.shape).astype(np.float32).ravel(), (rows, columns)))


def stacked_ridge(views: Iterable[View], s: Array, scored: int, prior: Array) -> Array:
    """Return probabilities for the `scored` rows that follow the labelled ones in each view."""
    from scipy.optimize import nnls

    targets = np.eye(len(prior))[s] - prior
    fits = [fit for view in views if (fit := _best_fit(view, targets)) is not None]
    if not fits:
        return np.tile(prior, (scored, 1))
    scores = np.stack(fits, axis=-1)
    blended = scores @ nnls(scores[: len(s)].reshape(-1, len(fits)), targets.ravel())[0]
    return calibrate(blended[: len(s)], s, prior)(blended[len(s) :])


def _best_fit(view: View, targets: Array) -> Array | None:
    """Return scores for every row, from models that did not see its label. Give None if they read nothing."""
    count, size = len(targets), float(np.sqrt((view**2).sum() / view.shape[0]))
    if not 0 < size < np.inf:
        return None
    view = (view / size).astype(np.float32)
    held = np.arange(count)[:, None] % FOLDS == np.arange(FOLDS)
    # All folds and penalties are solved together, as columns: [row, fold, penalty, class]. The last class is implied.
    shape = count, FOLDS, len(RIDGES), targets.shape[1] - 1
    mask, ridges, wanted = (
        np.broadcast_to(part, shape).reshape(count, -1).astype(np.float32)
        for part in (~held[..., None, None], np.array(RIDGES)[:, None], targets[:, None, None, :-1])
    )
    scores = (view @ (view[:count].T @ _solve(view[:count], mask, ridges, mask * wanted))).reshape(-1, *shape[1:])
    scores = np.concatenate([scores[:count][held], scores[count:].mean(axis=1)])
    scores = np.concatenate([scores, -scores.sum(axis=-1, keepdims=True)], axis=-1)
    agreement = np.einsum("rpc,rc->rp", scores[:count], targets)
    # Two rows each help to predict the other, which doubles the variance of the sum.
    evidence = agreement.sum(axis=0) / np.sqrt(2 * np.square(agreement).sum(axis=0) + 1e-30)
    fit = agreement.sum(axis=0) / np.sqrt(np.square(scores[:count]).sum(axis=(0, 2)) + 1e-30)
    return scores[:, fit.argmax()] if evidence[fit.argmax()] > min(EVIDENCE, 0.4 * count**0.5) else None


def _solve(x: View, mask: Array, ridges: Array, wanted: Array) -> Array:
    """Solve (x xᵀ + ridge) a = wanted on the rows in `mask`, for each column, by conjugate gradients."""
    solution, residual, direction = np.zeros_like(wanted), wanted.copy(), wanted.copy()
    error = first = np.square(residual).sum(axis=0)
    for _ in range(ITERATIONS):
        product = mask * (x @ (x.T @ direction)) + ridges * direction
        step = error / ((direction * product).sum(axis=0) + 1e-30)
        solution += step * direction
        residual -= step * product
        error, before = np.square(residual).sum(axis=0), error
        if (error <= 1e-4 * first).all():
            break
        direction = residual + error / (before + 1e-30) * direction
    return solution
