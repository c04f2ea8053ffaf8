"""Networks as data. Every score comes from the numpy evaluation here."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from .errors import ProtocolError
from .limits import MAX_LAYER_VALUES, MAX_LAYERS, MAX_MULTIPLY_ADDS, MAX_PARAMETERS

if TYPE_CHECKING:
    from .torch_bridge import Sequential

Array = NDArray[Any]
Shape = tuple[int, ...]

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
    "gelu": lambda x: 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x))),
    "sin": np.sin,
    "sigmoid": lambda x: 0.5 + 0.5 * np.tanh(0.5 * x),
}
VALUES_AT_ONCE = 2**22  # bounds the memory of an evaluation, whatever the number of rows


@dataclass(frozen=True, eq=False)
class Weighted:
    weight: Array
    bias: Array

    def __post_init__(self) -> None:
        for name in ("weight", "bias"):
            object.__setattr__(self, name, np.array(getattr(self, name), np.float32))


@dataclass(frozen=True, eq=False)
class Dense(Weighted):
    """Flattens each row. `weight` is (outputs, inputs), as in torch."""

    def output_shape(self, shape: Shape) -> Shape:
        if self.bias.ndim != 1 or self.weight.shape != (len(self.bias), math.prod(shape)):
            raise ProtocolError(f"a dense layer with weight {self.weight.shape} and bias {self.bias.shape} got {shape}")
        return self.bias.shape

    def __call__(self, x: Array) -> Array:
        return x.reshape(len(x), -1) @ self.weight.T + self.bias


@dataclass(frozen=True, eq=False)
class Conv2d(Weighted):
    """`weight` is (output channels, input channels, height, width), as in torch."""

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


Layer = Dense | Conv2d | MaxPool2d | Activation


class Network:
    """A sequence of layers. Calling it gives one flat row of outputs for each row of input."""

    def __init__(self, layers: Iterable[Layer]) -> None:
        self.layers = tuple(layers)

    @staticmethod
    def from_torch(module: Sequential) -> Network:
        from .torch_bridge import from_torch

        return from_torch(module)

    def to_torch(self) -> Sequential:
        from .torch_bridge import to_torch

        return to_torch(self)

    @property
    def parameters(self) -> list[Array]:
        return [array for layer in self.layers if isinstance(layer, Weighted) for array in (layer.weight, layer.bias)]

    def with_parameters(self, parameters: Iterable[Array]) -> Network:
        new = iter(parameters)
        return Network(
            replace(layer, weight=next(new), bias=next(new)) if isinstance(layer, Dense | Conv2d) else layer
            for layer in self.layers
        )

    def without_output_layer(self) -> Network:
        dense = [index for index, layer in enumerate(self.layers) if isinstance(layer, Dense)]
        return Network(self.layers[: max(dense, default=0)])

    def check(self, shape: Shape) -> Shape:
        """Holds the network to the protocol's limits on rows of this shape, and returns the shape of its output."""
        _at_most(len(self.layers), MAX_LAYERS, "layers")
        _at_most(sum(array.size for array in self.parameters), MAX_PARAMETERS, "parameters")
        if not all(np.isfinite(array).all() for array in self.parameters):
            raise ProtocolError("the network has a parameter that is NaN or infinite")
        multiply_adds = 0
        for layer, output, work in self._trace(shape):
            if min(output) < 1:
                raise ProtocolError(f"a {type(layer).__name__} layer has no outputs")
            _at_most(math.prod(output), MAX_LAYER_VALUES, "values out of one layer")
            shape, multiply_adds = output, multiply_adds + work
        _at_most(multiply_adds, MAX_MULTIPLY_ADDS, "multiply-adds for each row")
        return shape

    def values_per_row(self, shape: Shape) -> int:
        """How many an evaluation holds, counting a convolution's patches."""
        return max(1, sum(math.prod(output) + work // output[0] for _, output, work in self._trace(shape)))

    def __call__(self, x: Array, columns: int | None = None) -> Array:
        """`columns` keeps only that many of the last outputs."""
        return self._evaluate(x, lambda values: values[-1:], columns)

    def activations(self, x: Array, columns: int | None = None) -> Array:
        """The outputs of all activation layers side by side, or the network's own output if it has none."""
        kept = [index + 1 for index, layer in enumerate(self.layers) if isinstance(layer, Activation)] or [-1]
        return self._evaluate(x, lambda values: [values[index] for index in kept], columns)

    def _trace(self, shape: Shape) -> Iterator[tuple[Layer, Shape, int]]:
        for layer in self.layers:
            shape = layer.output_shape(shape)
            yield layer, shape, layer.weight.size * math.prod(shape[1:]) if isinstance(layer, Weighted) else 0

    def _evaluate(self, x: Array, keep: Callable[[list[Array]], list[Array]], columns: int | None) -> Array:
        x = np.asarray(x, np.float32)
        step, parts = max(1, VALUES_AT_ONCE // self.values_per_row(x.shape[1:])), []
        with np.errstate(all="ignore"):  # callers judge overflow by the result
            for start in range(0, len(x), step):
                values = [x[start : start + step]]
                for layer in self.layers:
                    values.append(layer(values[-1]))
                part = np.hstack([value.reshape(len(value), -1) for value in keep(values)])
                parts.append(part[:, -columns:].copy() if columns else part)
        return np.concatenate(parts)


def _at_most(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise ProtocolError(f"the network is too large: {count:,} {what}, and the limit is {limit:,}")
