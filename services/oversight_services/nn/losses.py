"""The log-loss, in nats, of logits that come as (rows, classes)."""

import numpy as np

from oversight_protocol import Array


def log_losses(logits: Array, s: Array) -> Array:
    shifted, odds = _odds(logits)
    return np.log(odds.sum(axis=0)) - shifted[s, np.arange(len(s))]


def logit_grad(logits: Array, targets: Array) -> Array:
    """Of the mean log-loss. `targets` are labels, or one set of probabilities for every row."""
    _, odds = _odds(logits)
    odds /= odds.sum(axis=0)
    odds -= targets[:, None] if targets.dtype.kind == "f" else targets == np.arange(len(odds))[:, None]
    return odds.T / len(logits)


def _odds(logits: Array) -> tuple[Array, Array]:
    """As (classes, rows), because numpy reduces slowly along a short last axis."""
    shifted = np.ascontiguousarray(logits.T)
    shifted = shifted - shifted.max(axis=0)
    return shifted, np.exp(np.maximum(shifted, -30))  # the cap keeps out denormals, which are slow
