"""Small networks in numpy. At these sizes a step takes a third of torch's time, and there is no second of import."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from oversight_protocol import Array

from .probe import Labelled, Scorer
from .trial import Trial

#: Gives a layer's output, and the function that carries a gradient back through it.
Unit = Callable[[Array], tuple[Array, Callable[[Array], Array]]]


def relu(x: Array) -> tuple[Array, Callable[[Array], Array]]:
    return np.maximum(x, 0), lambda slope: slope * (x > 0)


def gate(x: Array) -> tuple[Array, Callable[[Array], Array]]:
    """Half of the inputs multiply the other half, so that interactions and variances are first-order effects."""
    half = x.shape[1] // 2
    opening, value = np.maximum(x[:, :half], 0), x[:, half:]
    return opening * value, lambda slope: np.hstack([slope * value * (opening > 0), slope * opening])


def circle(x: Array) -> tuple[Array, Callable[[Array], Array]]:
    cos, sin, half = np.cos(x), np.sin(x), x.shape[1]
    return np.hstack([cos, sin]), lambda slope: slope[:, half:] * cos - slope[:, :half] * sin


def product(x: Array) -> tuple[Array, Callable[[Array], Array]]:
    """The product of all its inputs' soft signs."""
    signs = np.tanh(x)
    signs[signs == 0] = 1e-6
    whole = signs.prod(axis=1, keepdims=True)
    return whole, lambda slope: slope * whole * (1 / signs - signs)


@dataclass(eq=False)
class Affine:
    weight: Array
    bias: Array
    #: Its share of the learning rate. Directions that a search has already found should move slowly.
    pace: float = 1.0

    @classmethod
    def random(cls, rng: np.random.Generator, inputs: int, outputs: int, scale: float = 1.0) -> "Affine":
        return cls(rng.normal(0, scale / math.sqrt(inputs), (inputs, outputs)), rng.normal(0, scale / 4, outputs))


class Net:
    """Layers in sequence, starting with an affine one. All their parameters are views of one flat array."""

    def __init__(self, *layers: Affine | Unit) -> None:
        self.layers = layers
        affines = [layer for layer in layers if isinstance(layer, Affine)]
        parts = [np.vstack([layer.weight, layer.bias]) for layer in affines]
        self.parameters = np.concatenate([part.ravel() for part in parts]).astype(np.float32)
        self.paces = np.repeat([layer.pace for layer in affines], [part.size for part in parts]).astype(np.float32)
        start = 0
        for layer, part in zip(affines, parts, strict=True):
            view = self.parameters[start : start + part.size].reshape(part.shape)
            layer.weight, layer.bias, start = view[:-1], view[-1], start + part.size

    def __call__(self, x: Array) -> Array:
        for layer in self.layers:
            x = x @ layer.weight + layer.bias if isinstance(layer, Affine) else layer(x)[0]
        return x

    def gradient(self, x: Array, s: Array, offsets: Array | float = 0.0) -> tuple[float, Array]:
        """The mean log-loss, with `offsets` added to the logits, and its gradient."""
        tape: list = []
        for layer in self.layers:
            x, kept = (x @ layer.weight + layer.bias, x) if isinstance(layer, Affine) else layer(x)
            tape.append(kept)
        loss, slope = cross_entropy(x + offsets, s)
        parts = []
        for layer, kept in zip(self.layers[::-1], tape[::-1], strict=True):
            if isinstance(layer, Affine):
                parts += [slope.sum(axis=0), (kept.T @ slope).ravel()]
                slope = slope if layer is self.layers[0] else slope @ layer.weight.T
            else:
                slope = kept(slope)
        return loss, np.concatenate(parts[::-1])


def cross_entropy(logits: Array, s: Array) -> tuple[float, Array]:
    """The mean log-loss in nats, and its gradient with respect to the logits."""
    logits, rows = np.ascontiguousarray(logits.T), np.arange(len(s))  # numpy reduces slowly along a short last axis
    logits = logits - logits.max(axis=0)
    odds = np.exp(np.maximum(logits, -30))  # the cap keeps out denormals, which are slow
    total = odds.sum(axis=0)
    odds /= total
    odds[s, rows] -= 1
    return float(np.mean(np.log(total) - logits[s, rows])), odds.T / len(s)


def polish(net: Net, rows: Labelled, offsets: Array | float, steps: int = 60, ridge: float = 0.002) -> Net:
    """Fits a network of few parameters on all rows at once. The ridge pulls them towards where they started."""
    from scipy.optimize import minimize

    start, ridge = net.parameters.astype(np.float64), ridge / len(rows.s)

    def objective(move: Array) -> tuple[float, Array]:
        net.parameters[:] = start + net.paces * move
        loss, gradient = net.gradient(rows.x, rows.s, offsets)
        return loss + ridge * float(move @ move) / 2, net.paces * gradient + ridge * move

    found = minimize(objective, np.zeros_like(start), jac=True, method="L-BFGS-B", options={"maxfun": steps})
    net.parameters[:] = start + net.paces * found.x
    return net


def tame(x: Array) -> Array:
    """Pulls in the tails of standard columns, so that a few far rows do not decide a fit."""
    return np.clip(x, -6, 6)


def descend(
    net: Net,
    trial: Trial,
    steps: float,
    rate: float,
    *,
    decay: float = 0.0,
    noise: float = 0.0,
    view: Scorer = np.asarray,
) -> Net:
    """AdamW. Keeps the running average of the parameters that is best on the held rows, and stops once that stalls."""
    (x, s), held, rng = (trial.fit.x, trial.fit.s), Labelled(view(trial.held.x), trial.held.s), trial.rng
    batch, log_prior = (128 if len(s) < 8192 else 256), np.log(trial.prior).astype(np.float32)
    check_every = int(np.clip(len(s) / batch / 2, 25, 100))
    now, rates = net.parameters, rate * net.paces
    mean, square, average, best = np.zeros_like(now), np.zeros_like(now), now.copy(), now.copy()
    shrink = 1 - decay * rates * (net.paces == 1)
    jitter = noise * rng.standard_normal((4 * batch, x.shape[1]), np.float32)
    best_loss, best_step = math.inf, 0
    for step in range(1, max(int(steps), check_every) + 1):
        rows, start = rng.integers(len(s), size=batch), rng.integers(3 * batch)
        gradient = net.gradient(view(x[rows]) + jitter[start : start + batch], s[rows], log_prior)[1]
        mean += 0.1 * (gradient - mean)
        square += 0.01 * (gradient * gradient + 1e-16 - square)
        now *= shrink
        now -= math.sqrt(1 - 0.99**step) * min(1, 3 - 2.9 * step / max(steps, step)) * rates * mean / np.sqrt(square)
        average += min(1, 10 / (step + 10)) * (now - average)
        if step % check_every == 0:
            kept, now[:] = now.copy(), average
            logits, now[:] = net(held.x), kept
            # Overconfidence is calibrated away later, so it must not hide progress here.
            loss = min(cross_entropy(logits / cooler + log_prior, held.s)[0] for cooler in (1, 1.5, 3, 8))
            if loss < best_loss:
                best[:], best_step = average, step if loss < best_loss - 5e-4 else best_step
                best_loss = loss
            if step - best_step >= max(8 * check_every, best_step // 2):
                break
    now[:] = best
    return net
