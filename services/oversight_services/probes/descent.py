"""Gradient descent on labelled rows, stopped early by the loss on held rows."""

import math
from typing import Generic, TypeVar

import numpy as np

from oversight_protocol import Array

from ..nn import Adam, Net, log_losses
from .data import Labelled, ProbeData, Scorer

BATCH = 256
CHECK_EVERY = 20

State = TypeVar("State")


class EarlyStopping(Generic[State]):
    """Keeps the state with the lowest loss, and the last step that lowered the loss by more than `tolerance`."""

    def __init__(self, start: State, tolerance: float = 0.0) -> None:
        self.best, self.last_progress = start, 0
        self._loss, self._tolerance = math.inf, tolerance

    def stalled(self, step: int, state: State, loss: float, patience: int) -> bool:
        """Record a state and its loss. Returns whether `patience` steps have passed without progress."""
        if loss < self._loss - self._tolerance:
            self.last_progress = step
        if loss < self._loss:
            self.best, self._loss = state, loss
        return step - self.last_progress >= patience


def fit_network(
    net: Net,
    training: Labelled,
    held: Labelled,
    rng: np.random.Generator,
    *,
    steps: int,
    rate: float,
    patience: int,
    batch: int = BATCH,
) -> Net:
    """Train `net` with plain Adam, as the stock overseers do, and leave it at its best on `held`."""
    optimiser, stopping = Adam.of(net, rate), EarlyStopping(net.parameters.copy())
    for step in range(1, steps + 1):
        rows = rng.integers(len(training.s), size=min(batch, len(training.s)))
        gradient = net.logits_and_grad(training.x[rows], training.s[rows])[1]
        optimiser.step(gradient, lr_factor=min(1, 3 * (1 - (step - 1) / steps)))
        if step % CHECK_EVERY == 0 or step == steps:
            loss = _calibrated_loss(net(held.x), held.s, (1, 2, 4, 8))
            if stopping.stalled(step, net.parameters.copy(), loss, patience):
                break
    net.parameters[:] = stopping.best
    return net


def descend(
    net: Net,
    data: ProbeData,
    steps: float,
    rate: float,
    *,
    decay: float = 0.0,
    noise: float = 0.0,
    view: Scorer = np.asarray,
) -> Net:
    """Train `net` for a probe, and leave it at the running average of its parameters that is best on the held rows.

    Its outputs are logits less the logarithm of the prior. `decay` is the weight decay of the layers that learn at the
    full rate. Each batch passes through `view`, and then gets Gaussian noise with the deviation `noise`.
    """
    (x, s), held, rng = (data.fit.x, data.fit.s), Labelled(view(data.held.x), data.held.s), data.rng
    batch, log_prior = (128 if len(s) < 8192 else 256), np.log(data.prior).astype(np.float32)
    check_every = int(np.clip(len(s) / batch / 2, 25, 100))
    now, optimiser = net.parameters, Adam.of(net, rate, (0.9, 0.99))
    average, shrink = now.copy(), 1 - decay * rate * (net.lr_scales == 1).astype(np.float32)
    jitter = noise * rng.standard_normal((4 * batch, x.shape[1]), np.float32)
    stopping = EarlyStopping(now.copy(), tolerance=5e-4)
    for step in range(1, max(int(steps), check_every) + 1):
        rows, start = rng.integers(len(s), size=batch), rng.integers(3 * batch)
        gradient = net.logits_and_grad(view(x[rows]) + jitter[start : start + batch], s[rows], log_prior)[1]
        now *= shrink
        optimiser.step(gradient, (1 - 0.9**step) * min(1, 3 - 2.9 * step / max(steps, step)))
        average += min(1, 10 / (step + 10)) * (now - average)
        if step % check_every == 0:
            kept, now[:] = now.copy(), average
            loss, now[:] = _calibrated_loss(net(held.x), held.s, (1, 1.5, 3, 8), log_prior), kept
            if stopping.stalled(step, average.copy(), loss, max(8 * check_every, stopping.last_progress // 2)):
                break
    now[:] = stopping.best
    return net


def _calibrated_loss(logits: Array, s: Array, temperatures: tuple[float, ...], offsets: Array | float = 0.0) -> float:
    """Return the log-loss at the best temperature. Overconfidence is calibrated away, so it must not hide progress."""
    return min(float(log_losses(logits / temperature + offsets, s).mean()) for temperature in temperatures)
