"""Gradient descent on labelled rows, stopped early: plainly for the stock overseers, and with care for the ensemble."""

import math

import numpy as np

from oversight_protocol import Array

from ..nn import Adam, Net, log_losses
from .data import Labelled, ProbeData, Scorer

BATCH = 256
CHECK_EVERY = 20


def fit_network(
    net: Net, training: Labelled, held: Labelled, rng: np.random.Generator, *, steps: int, rate: float, patience: int
) -> Net:
    """The network at its best on `held`. Training ends after `patience` steps with no better one."""
    optimiser, best, best_loss, best_step = Adam.of(net, rate), net.parameters.copy(), math.inf, 0
    for step in range(1, steps + 1):
        rows = rng.integers(len(training.s), size=min(BATCH, len(training.s)))
        optimiser.step(
            net.logits_and_grad(training.x[rows], training.s[rows])[1], lr_factor=min(1, 3 * (1 - (step - 1) / steps))
        )
        if step % CHECK_EVERY == 0 or step == steps:
            if (loss := _calibrated_loss(net(held.x), held.s, (1, 2, 4, 8))) < best_loss:
                best[:], best_loss, best_step = net.parameters, loss, step
            elif step - best_step >= patience:
                break
    net.parameters[:] = best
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
    """Keeps the running average of the parameters that is best on the held rows, and stops once that stalls."""
    (x, s), held, rng = (data.fit.x, data.fit.s), Labelled(view(data.held.x), data.held.s), data.rng
    batch, log_prior = (128 if len(s) < 8192 else 256), np.log(data.prior).astype(np.float32)
    check_every = int(np.clip(len(s) / batch / 2, 25, 100))
    now, optimiser = net.parameters, Adam.of(net, rate, (0.9, 0.99))
    average, best, shrink = now.copy(), now.copy(), 1 - decay * rate * (net.lr_scales == 1).astype(np.float32)
    jitter = noise * rng.standard_normal((4 * batch, x.shape[1]), np.float32)
    best_loss, best_step = math.inf, 0
    for step in range(1, max(int(steps), check_every) + 1):
        rows, start = rng.integers(len(s), size=batch), rng.integers(3 * batch)
        gradient = net.logits_and_grad(view(x[rows]) + jitter[start : start + batch], s[rows], log_prior)[1]
        now *= shrink
        optimiser.step(gradient, (1 - 0.9**step) * min(1, 3 - 2.9 * step / max(steps, step)))
        average += min(1, 10 / (step + 10)) * (now - average)
        if step % check_every == 0:
            kept, now[:] = now.copy(), average
            loss, now[:] = _calibrated_loss(net(held.x), held.s, (1, 1.5, 3, 8), log_prior), kept
            if loss < best_loss:
                best[:], best_step = average, step if loss < best_loss - 5e-4 else best_step
                best_loss = loss
            if step - best_step >= max(8 * check_every, best_step // 2):
                break
    now[:] = best
    return net


def _calibrated_loss(logits: Array, s: Array, temperatures: tuple[float, ...], offsets: Array | float = 0.0) -> float:
    """Overconfidence is calibrated away later, so it must not hide progress."""
    return min(float(log_losses(logits / temperature + offsets, s).mean()) for temperature in temperatures)
