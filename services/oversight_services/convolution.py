"""Convolutional networks for rows that are pictures: channels, height and width."""

import math

import numpy as np
from torch import nn

from oversight_protocol import Activation, Conv2d, Dense, MaxPool2d, Network
from oversight_protocol.network import Layer, Shape

RELU = Activation("relu")


def convolution(rng: np.random.Generator, inputs: int, outputs: int, stride: int = 1, scale: float = 1.0) -> Conv2d:
    weight = rng.normal(0, scale * math.sqrt(2 / (9 * inputs)), (outputs, inputs, 3, 3))
    return Conv2d(weight, np.zeros(outputs), stride, padding=1)


def cnn(rng: np.random.Generator, shape: Shape, width: int, classes: int) -> nn.Sequential:
    """A classifier. It pools over most of the picture, so a mark learned in one place is known in the others."""
    layers: list[Layer] = [convolution(rng, shape[0], width, 2), RELU, convolution(rng, width, 2 * width), RELU]
    layers.append(MaxPool2d(max(1, min(shape[1:]) // 4)))
    for layer in layers:
        shape = layer.output_shape(shape)
    output = Dense(rng.normal(0, 0.1 / math.sqrt(math.prod(shape)), (classes, math.prod(shape))), np.zeros(classes))
    return Network([*layers, output]).to_torch()
