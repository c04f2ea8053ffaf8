"""Adam and L-BFGS for a `Net`."""

import math

import numpy as np

from oversight_protocol import Array

from .losses import log_losses
from .net import Net

TINY = 1e-15  # keeps the averages for an idle parameter from fading into denormals, which are slow


class Adam:
    """The AdamW optimiser. It updates the parameters in place."""

    def __init__(
        self, parameters: Array, rate: Array | float, betas: tuple[float, float] = (0.9, 0.999), decay: float = 0.0
    ) -> None:
        self._parameters, self._rate, self._betas, self._decay = parameters, rate, betas, decay
        self._mean, self._square, self._steps = np.zeros_like(parameters), np.zeros_like(parameters), 0

    @classmethod
    def of(cls, net: Net, rate: float, betas: tuple[float, float] = (0.9, 0.999), decay: float = 0.0) -> "Adam":
        return cls(net.parameters, rate * net.lr_scales, betas, decay)

    def step(self, gradient: Array, lr_factor: float = 1.0) -> None:
        (first, second), move = self._betas, gradient + TINY
        self._steps += 1
        self._mean *= first
        self._mean += move
        self._square *= second
        self._square += np.square(move, out=move)
        # These two are sums and not averages, which saves two passes over the parameters.
        mean, spread = (1 - first) / (1 - first**self._steps), math.sqrt((1 - second) / (1 - second**self._steps))
        np.sqrt(self._square, out=move)
        move += 1e-8 / spread
        np.divide(self._mean, move, out=move)
        move *= self._rate
        move *= lr_factor * mean / spread
        if self._decay:
            self._parameters *= 1 - lr_factor * self._decay * self._rate
        self._parameters -= move


def fit_lbfgs(net: Net, x: Array, s: Array, offsets: Array | float, steps: int = 60, ridge: float = 0.002) -> Net:
    """Fits a network of few parameters on all rows at once. The ridge pulls them towards where they started."""
    from scipy.optimize import minimize

    start, ridge = net.parameters.astype(np.float64), ridge / len(s)

    def objective(move: Array) -> tuple[float, Array]:
        net.parameters[:] = start + net.lr_scales * move
        logits, gradient = net.logits_and_grad(x, s, offsets)
        return float(log_losses(logits, s).mean()) + ridge * float(
            move @ move
        ) / 2, net.lr_scales * gradient + ridge * move

    found = minimize(objective, np.zeros_like(start), jac=True, method="L-BFGS-B", options={"maxfun": steps})
    net.parameters[:] = start + net.lr_scales * found.x
    return net
