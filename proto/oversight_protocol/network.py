"""Networks as data. Every score comes from the numpy evaluation here."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from .errors import ProtocolError
from .layers import (
    ACTIVATIONS,
    Activation,
    Array,
    Branching,
    Conv2d,
    Dense,
    Embedding,
    Layer,
    LayerNorm,
    Linear,
    MaxPool2d,
    Shape,
    Weighted,
)
from .limits import MAX_LAYER_VALUES, MAX_LAYERS, MAX_MULTIPLY_ADDS, MAX_PARAMETERS, MAX_ROW_VALUES

if TYPE_CHECKING:
    from .torch_bridge import Sequential

__all__ = [
    "ACTIVATIONS",
    "Activation",
    "Array",
    "Conv2d",
    "Dense",
    "Layer",
    "MaxPool2d",
    "Network",
    "Shape",
    "Weighted",
]

VALUES_AT_ONCE = 2**22  # bounds the memory of an evaluation, whatever the number of rows
LAYER_NORM_PASSES = 4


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
    def all_layers(self) -> list[Layer]:
        """Every layer, with those inside branches after the layer that holds them."""
        return list(_walk(self.layers))

    @property
    def parameters(self) -> list[Array]:
        return [getattr(layer, name) for layer in self.all_layers for name in _parameter_names(layer)]

    def with_parameters(self, parameters: Iterable[Array]) -> Network:
        new = iter(parameters)

        def renewed(layer: Layer) -> Layer:
            if isinstance(layer, Branching):
                return type(layer)([[renewed(inner) for inner in branch] for branch in layer.branches])
            arrays: dict[str, Any] = {name: next(new) for name in _parameter_names(layer)}
            return replace(layer, **arrays) if arrays else layer

        return Network([renewed(layer) for layer in self.layers])

    def without_output_layer(self) -> Network:
        dense = [index for index, layer in enumerate(self.layers) if isinstance(layer, Dense)]
        return Network(self.layers[: max(dense, default=0)])

    def check(self, shape: Shape, most_values: int = MAX_ROW_VALUES) -> Shape:
        """Check the network against the protocol's limits on rows of this shape, and return the shape of its output."""
        _at_most(len(self.all_layers), MAX_LAYERS, "layers")
        _at_most(sum(array.size for array in self.parameters), MAX_PARAMETERS, "parameters")
        if not all(np.isfinite(array).all() for array in self.parameters):
            raise ProtocolError("the network has a parameter that is NaN or infinite")
        last, multiply_adds = shape, 0
        for layer, output, work in _trace(self.layers, shape):
            if min(output) < 1:
                raise ProtocolError(f"a {type(layer).__name__} layer has no outputs")
            _at_most(math.prod(output), MAX_LAYER_VALUES, "values out of one layer")
            last, multiply_adds = output, multiply_adds + work
        _at_most(multiply_adds, MAX_MULTIPLY_ADDS, "multiply-adds for each row")
        _at_most(self.values_per_row(shape), most_values, "values for each row, over all its layers")
        return last

    def values_per_row(self, shape: Shape) -> int:
        """Return how many values an evaluation goes through for one row, to which its time is roughly proportional."""
        return max(1, sum(_values(*each) for each in _trace(self.layers, shape)))

    def __call__(self, x: Array, columns: int | None = None) -> Array:
        """Return the outputs as (rows, outputs). With `columns`, keep only that many of the last outputs."""
        return self._evaluate(x, lambda values: values[-1:], columns)

    def activations(self, x: Array, columns: int | None = None) -> Array:
        """Return the outputs of all activation layers side by side, or the network's own output if it has none."""
        kept = [index + 1 for index, layer in enumerate(self.layers) if isinstance(layer, Activation)] or [-1]
        return self._evaluate(x, lambda values: [values[index] for index in kept], columns)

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


def _walk(layers: Iterable[Layer]) -> Iterator[Layer]:
    for layer in layers:
        yield layer
        for branch in layer.branches if isinstance(layer, Branching) else ():
            yield from _walk(branch)


def _parameter_names(layer: Layer) -> tuple[str, ...]:
    return ("weight", "bias") if isinstance(layer, Weighted) else ("weight",) if isinstance(layer, Embedding) else ()


def _trace(layers: Iterable[Layer], shape: Shape) -> Iterator[tuple[Layer, Shape, int]]:
    """Yield every layer in the order of evaluation, with its output's shape and its multiply-adds for one row."""
    for layer in layers:
        for branch in layer.branches if isinstance(layer, Branching) else ():
            yield from _trace(branch, shape)
        shape = layer.output_shape(shape)
        if isinstance(layer, Dense | Conv2d | Linear):
            yield layer, shape, layer.weight.size * math.prod(shape[:-1] if isinstance(layer, Linear) else shape[1:])
        else:
            yield layer, shape, 0


def _values(layer: Layer, output: Shape, multiply_adds: int) -> int:
    """Count a layer's outputs, once for each branch, and the inputs or patches that it multiplies by its weights."""
    if isinstance(layer, Branching):
        return len(layer.branches) * math.prod(output)
    if isinstance(layer, LayerNorm):
        return LAYER_NORM_PASSES * math.prod(output)
    return math.prod(output) + multiply_adds // output[-1 if isinstance(layer, Linear) else 0]


def _at_most(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise ProtocolError(f"the network is too large: {count:,} {what}, and the limit is {limit:,}")
