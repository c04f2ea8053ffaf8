"""Layers without parameters. A slope is the gradient of the loss with respect to some values."""

import math
from collections.abc import Callable

import numpy as np

from oversight_protocol import Array
from oversight_protocol.network import ACTIVATIONS

#: Carries a slope from a layer's output back to its input.
Back = Callable[[Array], Array]
Unit = Callable[[Array], tuple[Array, Back]]


def relu(x: Array) -> tuple[Array, Back]:
    active = (x > 0).astype(x.dtype)  # numpy multiplies far quicker than it takes a maximum with a scalar
    return x * active, lambda slope: slope * active


def sin(x: Array) -> tuple[Array, Back]:
    return np.sin(x), lambda slope: slope * np.cos(x)


def tanh(x: Array) -> tuple[Array, Back]:
    y = np.tanh(x)
    return y, lambda slope: slope * (1 - y * y)


def sigmoid(x: Array) -> tuple[Array, Back]:
    y = ACTIVATIONS["sigmoid"](x)
    return y, lambda slope: slope * y * (1 - y)


def gelu(x: Array) -> tuple[Array, Back]:
    steepness = math.sqrt(2 / math.pi)
    squashed, back = tanh(steepness * (x + 0.044715 * x * x * x))
    inner = steepness * (1 + 3 * 0.044715 * x * x)
    return 0.5 * x * (1 + squashed), lambda slope: 0.5 * (slope * (1 + squashed) + back(slope * x) * inner)


#: The protocol's activations, by its names.
NAMED: dict[str, Unit] = {unit.__name__: unit for unit in (relu, sin, tanh, sigmoid, gelu)}


def gate(x: Array) -> tuple[Array, Back]:
    """Half of the inputs multiply the other half, so that interactions and variances are first-order effects."""
    half = x.shape[1] // 2
    opening, value = np.maximum(x[:, :half], 0), x[:, half:]
    return opening * value, lambda slope: np.hstack([slope * value * (opening > 0), slope * opening])


def circle(x: Array) -> tuple[Array, Back]:
    cos, sin, half = np.cos(x), np.sin(x), x.shape[1]
    return np.hstack([cos, sin]), lambda slope: slope[:, half:] * cos - slope[:, :half] * sin


def product(x: Array) -> tuple[Array, Back]:
    """The product of all its inputs' soft signs."""
    signs = np.tanh(x)
    signs[signs == 0] = 1e-6
    whole = signs.prod(axis=1, keepdims=True)
    return whole, lambda slope: slope * whole * (1 / signs - signs)
