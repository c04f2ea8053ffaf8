"""Layers with parameters, and pooling.

Pictures have the protocol's shape (rows, channels, height, width), but lie in memory with the rows last, so that
every copy and comparison runs along all the rows at once.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from oversight_protocol import Array

from .activations import Backward

ROWS_LAST, ROWS_FIRST = (1, 2, 3, 0), (3, 0, 1, 2)


@dataclass(eq=False)
class Affine:
    """A dense layer, which flattens each row first. `weight` is (inputs, outputs)."""

    weight: Array
    bias: Array
    #: Its share of the learning rate. Directions that a search has already found should move slowly.
    lr_scale: float = 1.0
    #: The bias's share, if that differs.
    bias_lr_scale: float | None = None

    @classmethod
    def random(cls, rng: np.random.Generator, inputs: int, outputs: int, scale: float = 1.0) -> "Affine":
        return cls(rng.normal(0, scale / math.sqrt(inputs), (inputs, outputs)), rng.normal(0, scale / 4, outputs))

    def forward(self, x: Array) -> tuple[Array, Array]:
        """Return the output, and the flattened inputs that `learn` needs."""
        rows = x.reshape(len(x), len(self.weight))
        output = rows @ self.weight
        output += self.bias
        return output, rows

    def learn(self, rows: Array, grad: Array, gradient: Array) -> None:
        """Write the weight's gradient into `gradient`, and the bias's into its last row."""
        np.matmul(rows.T, grad, out=gradient[:-1])
        np.matmul(np.ones(len(grad), grad.dtype), grad, out=gradient[-1])  # far quicker than a sum down the rows

    def back(self, grad: Array, shape: tuple[int, ...]) -> Array:
        if len(shape) == 4:
            return (self.weight @ grad.T).reshape(*shape[1:], -1).transpose(ROWS_FIRST)
        return (grad @ self.weight.T).reshape(shape)


@dataclass(eq=False)
class Convolution(Affine):
    """An affine map of each patch of a picture."""

    kernel: tuple[int, ...] = field(kw_only=True)
    stride: int = field(kw_only=True)
    padding: int = field(kw_only=True)

    def forward(self, x: Array) -> tuple[Array, Array]:
        padded, inside = self._canvas(x.shape)
        inside[:] = x.transpose(ROWS_LAST)
        windows = self._windows(padded)
        patches = windows.reshape(len(self.weight), -1)
        output = self.weight.T @ patches
        output += self.bias[:, None]
        return output.reshape(-1, *windows.shape[3:]).transpose(ROWS_FIRST), patches.T

    def learn(self, rows: Array, grad: Array, gradient: Array) -> None:
        super().learn(rows, self._by_channel(grad).T, gradient)

    def back(self, grad: Array, shape: tuple[int, ...]) -> Array:
        padded, inside = self._canvas(shape)
        windows = self._windows(padded)
        patches = (self.weight @ self._by_channel(grad)).reshape(windows.shape)
        for down, across in np.ndindex(self.kernel):  # one at a time, since windows overlap
            windows[:, down, across] += patches[:, down, across]
        return inside.transpose(ROWS_FIRST)

    def _canvas(self, shape: tuple[int, ...]) -> tuple[Array, Array]:
        """Return zeros in the shape of the padded pictures, and a view of the part inside the padding."""
        (rows, channels, height, width), edge = shape, self.padding
        padded = np.zeros((channels, height + 2 * edge, width + 2 * edge, rows), np.float32)
        return padded, padded[:, edge : edge + height, edge : edge + width]

    def _windows(self, padded: Array) -> Array:
        """Return every patch, as a view of shape (channels, kernel height, kernel width, height, width, rows)."""
        windows = sliding_window_view(padded, self.kernel, axis=(1, 2), writeable=True)
        return windows[:, :: self.stride, :: self.stride].transpose(0, 4, 5, 1, 2, 3)

    def _by_channel(self, grad: Array) -> Array:
        return grad.transpose(ROWS_LAST).reshape(len(self.bias), -1)


def pool(size: int, x: Array) -> tuple[Array, Backward]:
    """Return the largest value in each square. Tied values share its gradient."""
    pictures, (rows, channels, height, width) = x.transpose(ROWS_LAST), x.shape
    down, across = height // size, width // size

    def squares(pictures: Array) -> Array:
        return pictures[:, : down * size, : across * size].reshape(channels, down, size, across, size, rows)

    largest = squares(pictures).max(axis=2).max(axis=3)

    def back(grad: Array) -> Array:
        spread, winners = np.zeros_like(pictures), squares(pictures) == largest[:, :, None, :, None]
        shares = grad.transpose(ROWS_LAST) / winners.sum(axis=2, dtype=np.float32).sum(axis=3)
        np.multiply(winners, shares[:, :, None, :, None], out=squares(spread))
        return spread.transpose(ROWS_FIRST)

    return largest.transpose(ROWS_FIRST), back
