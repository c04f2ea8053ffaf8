"""The closed set of layers that a network is made of.

Calling a layer evaluates it on an array of rows. Its `output_shape` takes the shape of one row, and raises
`ProtocolError` if the layer does not fit it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from .errors import ProtocolError
from .limits import MAX_LAYERS

Array = NDArray[Any]
Shape = tuple[int, ...]

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
    "gelu": lambda x: 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x))),
    "sin": np.sin,
    "sigmoid": lambda x: 0.5 + 0.5 * np.tanh(0.5 * x),
}
POOLS: dict[str, Callable[..., Array]] = {"sum": np.sum, "mean": np.mean, "max": np.max}
LAYER_NORM_EPSILON = 1e-5


@dataclass(frozen=True, eq=False)
class Weighted:
    weight: Array
    bias: Array

    def __post_init__(self) -> None:
        for name in ("weight", "bias"):
            object.__setattr__(self, name, np.array(getattr(self, name), np.float32))


@dataclass(frozen=True, eq=False)
class Dense(Weighted):
    """A linear layer, which flattens each row first. `weight` is (outputs, inputs), as in torch."""

    def output_shape(self, shape: Shape) -> Shape:
        if self.bias.ndim != 1 or self.weight.shape != (len(self.bias), math.prod(shape)):
            raise ProtocolError(f"a dense layer with weight {self.weight.shape} and bias {self.bias.shape} got {shape}")
        return self.bias.shape

    def __call__(self, x: Array) -> Array:
        return x.reshape(len(x), -1) @ self.weight.T + self.bias


@dataclass(frozen=True, eq=False)
class Conv2d(Weighted):
    """A convolution. `weight` is (output channels, input channels, height, width), as in torch."""

    stride: int = 1
    padding: int = 0

    def output_shape(self, shape: Shape) -> Shape:
        kernel = self.weight.shape[2:]
        if len(shape) != 3 or len(kernel) != 2 or self.weight.shape[:2] != (*self.bias.shape, shape[0]):
            raise ProtocolError(
                f"a conv2d layer with weight {self.weight.shape} and bias {self.bias.shape} got {shape}"
            )
        if self.stride < 1 or not 0 <= self.padding < min(kernel):
            raise ProtocolError("a conv2d layer needs a stride of at least 1 and a padding smaller than its kernel")
        sides = ((side + 2 * self.padding - k) // self.stride + 1 for side, k in zip(shape[1:], kernel, strict=True))
        return (len(self.bias), *sides)

    def __call__(self, x: Array) -> Array:
        padded = np.pad(x, [(0, 0), (0, 0), (self.padding,) * 2, (self.padding,) * 2])
        patches = sliding_window_view(padded, self.weight.shape[2:], axis=(2, 3))[:, :, :: self.stride, :: self.stride]
        return (np.tensordot(patches, self.weight, ([1, 4, 5], [1, 2, 3])) + self.bias).transpose(0, 3, 1, 2)


@dataclass(frozen=True)
class MaxPool2d:
    size: int

    def output_shape(self, shape: Shape) -> Shape:
        if len(shape) != 3 or self.size < 1:
            raise ProtocolError(f"a pooling layer of size {self.size} got {shape}")
        return shape[0], shape[1] // self.size, shape[2] // self.size

    def __call__(self, x: Array) -> Array:
        return sliding_window_view(x, (self.size,) * 2, axis=(2, 3))[:, :, :: self.size, :: self.size].max(axis=(4, 5))


@dataclass(frozen=True)
class Activation:
    name: str

    def __post_init__(self) -> None:
        if self.name not in ACTIVATIONS:
            raise ProtocolError(f"unknown activation {self.name!r}; the protocol has {', '.join(ACTIVATIONS)}")

    def output_shape(self, shape: Shape) -> Shape:
        return shape

    def __call__(self, x: Array) -> Array:
        return ACTIVATIONS[self.name](x)


@dataclass(frozen=True, eq=False)
class Embedding:
    """Replaces each id by a row of `weight`, which is (ids, width). An id past the last row wraps around.

    So a small table can serve a large vocabulary, with several tokens to a row.
    """

    weight: Array

    def __post_init__(self) -> None:
        object.__setattr__(self, "weight", np.array(self.weight, np.float32))

    def output_shape(self, shape: Shape) -> Shape:
        if self.weight.ndim != 2 or not self.weight.size:
            raise ProtocolError(f"an embedding needs a weight of shape (ids, width), not {self.weight.shape}")
        return (*shape, self.weight.shape[1])

    def __call__(self, x: Array) -> Array:
        return self.weight[x.astype(np.int64) % len(self.weight)]


@dataclass(frozen=True, eq=False)
class Linear(Weighted):
    """A dense layer on the last axis alone, so that it treats every token alike. `weight` is (outputs, inputs)."""

    def output_shape(self, shape: Shape) -> Shape:
        if self.bias.ndim != 1 or self.weight.shape != (len(self.bias), *shape[-1:]):
            raise ProtocolError(
                f"a linear layer with weight {self.weight.shape} and bias {self.bias.shape} got {shape}"
            )
        return (*shape[:-1], len(self.bias))

    def __call__(self, x: Array) -> Array:
        return (x.reshape(-1, x.shape[-1]) @ self.weight.T + self.bias).reshape(*x.shape[:-1], -1)


@dataclass(frozen=True, eq=False)
class LayerNorm(Weighted):
    """Gives the last axis a mean of 0 and a variance of 1, then multiplies it by `weight` and adds `bias`."""

    def output_shape(self, shape: Shape) -> Shape:
        if not self.weight.shape == self.bias.shape == shape[-1:]:
            raise ProtocolError(f"a layer norm with weight {self.weight.shape} and bias {self.bias.shape} got {shape}")
        return shape

    def __call__(self, x: Array) -> Array:
        spread = np.sqrt(x.var(axis=-1, keepdims=True) + LAYER_NORM_EPSILON)
        return (x - x.mean(axis=-1, keepdims=True)) / spread * self.weight + self.bias


@dataclass(frozen=True)
class Pool:
    """The "sum", "mean" or "max" over a row's first axis, which holds its tokens."""

    name: str = "mean"

    def __post_init__(self) -> None:
        if self.name not in POOLS:
            raise ProtocolError(f"unknown pooling {self.name!r}; the protocol has {', '.join(POOLS)}")

    def output_shape(self, shape: Shape) -> Shape:
        if len(shape) < 2:
            raise ProtocolError(f"pooling over tokens needs rows of shape (tokens, width), not {shape}")
        return shape[1:]

    def __call__(self, x: Array) -> Array:
        return POOLS[self.name](x, axis=1)


@dataclass(frozen=True)
class Shift:
    """Gives each token the values of the one `steps` before it. The first tokens get zeros."""

    steps: int = 1

    def output_shape(self, shape: Shape) -> Shape:
        if self.steps < 0:
            raise ProtocolError(f"a shift needs 0 or more steps, not {self.steps}")
        return shape

    def __call__(self, x: Array) -> Array:
        shifted = np.zeros_like(x)
        shifted[:, self.steps :] = x[:, : max(0, x.shape[1] - self.steps)]
        return shifted


@dataclass(frozen=True, eq=False)
class Branching:
    """A layer that gives its input to several sequences of layers, and combines their outputs value by value."""

    branches: Sequence[Sequence[Layer]]

    def __post_init__(self) -> None:
        object.__setattr__(self, "branches", tuple(map(tuple, self.branches)))

    def output_shape(self, shape: Shape) -> Shape:
        shapes = [reduce(lambda given, layer: layer.output_shape(given), branch, shape) for branch in self.branches]
        if not 2 <= len(shapes) <= MAX_LAYERS:
            raise ProtocolError(f"a {type(self).__name__.lower()} needs 2 to {MAX_LAYERS} branches, not {len(shapes)}")
        if len(set(shapes)) != 1:
            raise ProtocolError(f"the branches of a {type(self).__name__.lower()} must give one shape, not {shapes}")
        return shapes[0]

    def outputs(self, x: Array) -> Iterator[Array]:
        return (reduce(lambda given, layer: layer(given), branch, x) for branch in self.branches)


class Product(Branching):
    """Multiplies the outputs of its branches. An empty branch gives the input itself."""

    def __call__(self, x: Array) -> Array:
        return reduce(np.multiply, self.outputs(x))


class Sum(Branching):
    """Adds the outputs of its branches. An empty branch gives the input itself."""

    def __call__(self, x: Array) -> Array:
        return reduce(np.add, self.outputs(x))


def residual(layers: Iterable[Layer]) -> Sum:
    """Return the layer that adds the output of `layers` to their input."""
    return Sum([[], list(layers)])


Layer = Dense | Conv2d | MaxPool2d | Activation | Embedding | Linear | LayerNorm | Pool | Shift | Product | Sum
