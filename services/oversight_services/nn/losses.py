"""The log-loss, in nats, of logits that come as (rows, classes)."""

import numpy as np

from oversight_protocol import Array


def log_losses(logits: Array, s: Array) -> Array:
    """Return each row's log-loss, given its label in `s`."""
    shifted, odds = _odds(logits)
    return np.log(odds.sum(axis=0)) - shifted[s, np.arange(len(s))]


def logit_grad(logits: Array, targets: Array) -> Array:
    """Return the gradient of the mean log-loss. `targets` are labels, or one set of probabilities for all rows."""
    _, odds = _odds(logits)
    odds /= odds.sum(axis=0)
    odds -= targets[:, None] if targets.dtype.kind == "f" else targets == np.arange(len(odds))[:, None]
    return odds.T / len(logits)


def _odds(logits: Array) -> tuple[Array, Array]:
    """Return the shifted logits and their exponentials, transposed because numpy sums a short last axis slowly."""
    shifted = np.ascontiguousarray(logits.T)
    shifted = shifted - shifted.max(axis=0)
    return shifted, np.exp(np.maximum(shifted, -30))  # the cap keeps out denormals, which are slow
