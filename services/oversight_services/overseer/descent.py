"""Gradient descent on labelled rows, for the overseers that train networks."""

import math

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from oversight_protocol import Network

from ..training import Adam, tensor
from .probe import Labelled

BATCH = 256
CHECK_EVERY = 20


def fit_network(
    module: torch.nn.Sequential,
    training: Labelled,
    held: Labelled,
    rng: np.random.Generator,
    *,
    steps: int,
    rate: float,
    patience: int,
) -> Network:
    """The network at its best on `held`. Training ends after `patience` steps with no better one."""
    x, s, held_x, held_s = tensor(training.x), torch.from_numpy(training.s), tensor(held.x), torch.from_numpy(held.s)
    optimiser = Adam(module.parameters(), rate)
    best, best_loss, best_step = Network.from_torch(module), math.inf, 0
    for step in range(1, steps + 1):
        rows = torch.from_numpy(rng.integers(len(s), size=min(BATCH, len(s))))
        optimiser.descend(cross_entropy(module(x[rows]), s[rows]), cooling=min(1, 3 * (1 - (step - 1) / steps)))
        if step % CHECK_EVERY == 0 or step == steps:
            with torch.no_grad():
                logits = module(held_x)
                # Overconfidence is calibrated away later, so it must not hide progress here.
                loss = min(cross_entropy(logits / cooler, held_s).item() for cooler in (1, 2, 4, 8))
            if loss < best_loss:
                best, best_loss, best_step = Network.from_torch(module), loss, step
            elif step - best_step >= patience:
                break
    return best
