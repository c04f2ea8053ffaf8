"""A network that can be trained."""

import sys
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from oversight_protocol import Activation, Array, Conv2d, Dense, MaxPool2d, Network
from oversight_protocol.network import Layer, Shape

from .activations import NAMED, Unit
from .layers import Affine, Convolution, pool
from .losses import logit_grad

VALUES_AT_ONCE = 2**19  # few enough for a processor's cache


class Net:
    """Layers in sequence. Their parameters are views of one flat array, and `gradient` is laid out like it."""

    def __init__(self, *layers: Affine | Unit, rows_at_once: int = sys.maxsize) -> None:
        self.layers, self._rows_at_once = layers, rows_at_once
        self.affines = [layer for layer in layers if isinstance(layer, Affine)]
        parts = [part.ravel() for layer in self.affines for part in (layer.weight, layer.bias)]
        lr_scales = [
            (each.lr_scale, each.lr_scale if each.bias_lr_scale is None else each.bias_lr_scale)
            for each in self.affines
        ]
        self.parameters = np.concatenate(parts, dtype=np.float32)
        self.lr_scales = np.repeat(np.ravel(lr_scales), [len(part) for part in parts]).astype(np.float32)
        self.gradient = np.zeros_like(self.parameters)
        self._share()

    @classmethod
    def of(cls, network: Network, shape: Shape) -> "Net":
        """Return a trainable copy of `network`, for rows of this shape. `exported` converts it back."""
        rows = max(1, VALUES_AT_ONCE // network.values_per_row(shape))
        return cls(*map(_trainable, network.layers), rows_at_once=rows)

    def exported(self, like: Network) -> Network:
        parts = (part for layer in self.affines for part in (layer.weight.T, layer.bias))
        return like.with_parameters(new.reshape(old.shape) for new, old in zip(parts, like.parameters, strict=True))

    def __call__(self, x: Array, layers: int | None = None) -> Array:
        """Return the output for `x`. If `layers` is given, only `self.layers[:layers]` are applied."""
        if len(x) > self._rows_at_once:
            return np.concatenate([self(x[part], layers) for part in self._parts(len(x))])
        for layer in self.layers[:layers]:
            x = (layer.forward(x) if isinstance(layer, Affine) else layer(x))[0]
        return x

    def trace(self, x: Array) -> "Trace":
        steps = []
        for layer in self.layers:
            shape, (x, kept) = x.shape, layer.forward(x) if isinstance(layer, Affine) else layer(x)
            steps.append((layer, shape, kept))
        return Trace(self, x, steps)

    def logits_and_grad(self, x: Array, s: Array, offsets: Array | float = 0.0) -> tuple[Array, Array]:
        """Return the logits, with `offsets` added, and the gradient of their mean log-loss."""
        if len(s) > self._rows_at_once:
            found, total = [], np.zeros_like(self.gradient)
            for part in self._parts(len(s)):
                logits, gradient = self.logits_and_grad(x[part], s[part], offsets)
                found.append(logits)
                total += len(logits) / len(s) * gradient
            return np.concatenate(found), total
        trace = self.trace(x)
        trace.back(logit_grad(logits := trace.output + offsets, s), to_inputs=False)
        return logits, self.gradient.copy()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._share()  # a copy of a view is no view

    def _parts(self, rows: int) -> list[slice]:
        return [slice(start, start + self._rows_at_once) for start in range(0, rows, self._rows_at_once)]

    def _share(self) -> None:
        self.gradients, start = dict[Affine, Array](), 0
        for layer in self.affines:
            part = slice(start, start := start + layer.weight.size + layer.bias.size)
            own, self.gradients[layer] = (
                each[part].reshape(-1, len(layer.bias)) for each in (self.parameters, self.gradient)
            )
            layer.weight, layer.bias = own[:-1], own[-1]


@dataclass(frozen=True, eq=False)
class Trace:
    """One forward pass, with all that is needed to carry a gradient back through it."""

    net: Net
    output: Array
    steps: list[tuple[Any, Shape, Any]]

    def back(self, grad: Array, to_inputs: bool = True, learn: bool = True) -> Array:
        """Carry `grad` back. Return the inputs' gradient if `to_inputs`, and set the net's gradient if `learn`."""
        for layer, shape, kept in reversed(self.steps):
            if not isinstance(layer, Affine):
                grad = kept(grad)
                continue
            if learn:
                layer.learn(kept, grad, self.net.gradients[layer])
            if layer is self.net.affines[0] and not to_inputs:
                break
            grad = layer.back(grad, shape)
        return grad


def _trainable(layer: Layer) -> Affine | Unit:
    match layer:
        case Dense(weight, bias):
            return Affine(weight.T, bias)
        case Conv2d(weight, bias, stride, padding):
            flat = weight.reshape(len(weight), -1).T
            return Convolution(flat, bias, kernel=weight.shape[2:], stride=stride, padding=padding)
        case MaxPool2d(size):
            return partial(pool, size)
        case Activation(name):
            return NAMED[name]
    raise TypeError(f"the numpy trainer has no {type(layer).__name__} layer")
