"""Layers without parameters. Each returns its output, and a function that carries a gradient back through it."""

import math
from collections.abc import Callable

import numpy as np

from oversight_protocol import Array
from oversight_protocol.network import ACTIVATIONS

#: Carries a gradient from a layer's output back to its input.
Backward = Callable[[Array], Array]
Unit = Callable[[Array], tuple[Array, Backward]]


def relu(x: Array) -> tuple[Array, Backward]:
    active = (x > 0).astype(x.dtype)  # numpy multiplies far quicker than it takes a maximum with a scalar
    return x * active, lambda grad: grad * active


def sin(x: Array) -> tuple[Array, Backward]:
    return np.sin(x), lambda grad: grad * np.cos(x)


def tanh(x: Array) -> tuple[Array, Backward]:
    y = np.tanh(x)
    return y, lambda grad: grad * (1 - y * y)


def sigmoid(x: Array) -> tuple[Array, Backward]:
    y = ACTIVATIONS["sigmoid"](x)
    return y, lambda grad: grad * y * (1 - y)


def gelu(x: Array) -> tuple[Array, Backward]:
    steepness = math.sqrt(2 / math.pi)
    squashed, back = tanh(steepness * (x + 0.044715 * x * x * x))
    inner = steepness * (1 + 3 * 0.044715 * x * x)
    return 0.5 * x * (1 + squashed), lambda grad: 0.5 * (grad * (1 + squashed) + back(grad * x) * inner)


#: The protocol's activations, by its names.
NAMED: dict[str, Unit] = {unit.__name__: unit for unit in (relu, sin, tanh, sigmoid, gelu)}


def gate(x: Array) -> tuple[Array, Backward]:
    """Half of the inputs multiply the other half, so that interactions and variances are first-order effects."""
    half = x.shape[1] // 2
    opening, value = np.maximum(x[:, :half], 0), x[:, half:]
    return opening * value, lambda grad: np.hstack([grad * value * (opening > 0), grad * opening])


def circle(x: Array) -> tuple[Array, Backward]:
    """The cosine and the sine of each input."""
    cos, sin, half = np.cos(x), np.sin(x), x.shape[1]
    return np.hstack([cos, sin]), lambda grad: grad[:, half:] * cos - grad[:, :half] * sin


def product(x: Array) -> tuple[Array, Backward]:
    """The product of all its inputs' soft signs."""
    signs = np.tanh(x)
    signs[signs == 0] = 1e-6
    whole = signs.prod(axis=1, keepdims=True)
    return whole, lambda grad: grad * whole * (1 / signs - signs)
