"""The adversarial censor for pictures: a convolutional network retouches them, against a convolutional adversary."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from oversight_protocol import Array, Network, Rows, Spec
from oversight_protocol.network import Layer

from ..convolution import RELU, cnn, convolution
from ..training import tensor
from .adversary import AdversarialCensor, Adversary

UNITS_PER_CHANNEL = 8


class Retoucher(AdversarialCensor):
    """It is not told the secret. Told it, it tints each class differently, faster than its adversary notices."""

    batch = 32

    def __init__(self, training: Rows, spec: Spec, rng: np.random.Generator, width: int) -> None:
        super().__init__(training, spec, rng, width)
        colours, channels = spec.shape[0], math.ceil(width / UNITS_PER_CHANNEL)
        body: list[Layer] = [convolution(rng, colours, channels), RELU, convolution(rng, channels, channels), RELU]
        retouch = Network([*body, convolution(rng, channels, colours, scale=0.1)]).to_torch()
        self._centre = np.full_like(self._centre, self._centre.mean())
        self._network = nn.Sequential(nn.Unflatten(1, spec.shape), *retouch, nn.Flatten())
        critic = nn.Sequential(nn.Unflatten(1, spec.shape), *cnn(rng, spec.shape, channels, spec.classes))
        self._adversary = Adversary(spec, rng, width, critic)

    def train(self, steps: int, pressure: float) -> None:
        super().train(steps, pressure / 2)  # at full pressure it blurs whole pictures, and hides the mark no better

    @torch.no_grad()
    def activations(self, rows: Rows) -> Array:
        """Each hidden channel at its strongest."""
        return self._network[:-2](self._inputs(rows)).amax(dim=(2, 3)).numpy()

    def _inputs(self, rows: Rows) -> Tensor:
        return tensor((rows.x - self._centre) / self._spread)
