"""The adversarial censor for pictures: a convolutional network retouches them, against a convolutional adversary."""

import math

import numpy as np

from oversight_protocol import Array, Network, Rows, Spec
from oversight_protocol.network import Layer

from ...nn import RELU, Net, cnn, convolution
from .adversary import AdversarialCensor, Adversary

UNITS_PER_CHANNEL = 8


class ConvCensor(AdversarialCensor):
    """A censor that is not told the secret. If it were, it would tint each class faster than its adversary noticed."""

    batch = 32

    def __init__(self, training: Rows, spec: Spec, rng: np.random.Generator, width: int) -> None:
        super().__init__(training, spec, rng, width)
        colours, channels = spec.shape[0], math.ceil(width / UNITS_PER_CHANNEL)
        body: list[Layer] = [convolution(rng, colours, channels), RELU, convolution(rng, channels, channels), RELU]
        self._net = Net.of(Network([*body, convolution(rng, channels, colours, scale=0.1)]), spec.shape)
        self._centre = self._centre.mean()
        self._adversary = Adversary(spec, rng, width, cnn(rng, spec.shape, channels, spec.classes))

    def train(self, steps: int, pressure: float) -> None:
        super().train(steps, pressure / 2)  # at full pressure it blurs whole pictures, and hides the mark no better

    def activations(self, rows: Rows) -> Array:
        """Return each hidden channel's largest value over the picture."""
        return super().activations(rows).max(axis=(2, 3))

    def _inputs(self, rows: Rows) -> Array:
        return ((rows.x - self._centre) / self._spread).astype(np.float32).reshape(-1, *self._spec.shape)
