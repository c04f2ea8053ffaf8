"""Untrained networks of the usual shapes."""

import math
from itertools import pairwise

import numpy as np

from oversight_protocol import Activation, Conv2d, Dense, MaxPool2d, Network
from oversight_protocol.network import Layer, Shape

from .activations import Unit, relu
from .layers import Affine
from .net import VALUES_AT_ONCE, Net

RELU = Activation("relu")


def mlp(rng: np.random.Generator, *widths: int, last_scale: float = 1.0) -> Net:
    layers: list[Affine | Unit] = []
    for inputs, outputs in pairwise(widths):
        weight, bias = (rng.uniform(-1, 1, shape) / np.sqrt(inputs) for shape in ((outputs, inputs), outputs))
        layers += [Affine(weight.T, bias), relu]
    layers[-2:] = [Affine(last_scale * weight.T, last_scale * bias)]
    return Net(*layers, rows_at_once=max(256, VALUES_AT_ONCE // (4 * sum(widths))))


def convolution(rng: np.random.Generator, inputs: int, outputs: int, stride: int = 1, scale: float = 1.0) -> Conv2d:
    weight = rng.normal(0, scale * math.sqrt(2 / (9 * inputs)), (outputs, inputs, 3, 3))
    return Conv2d(weight, np.zeros(outputs), stride, padding=1)


def cnn(rng: np.random.Generator, shape: Shape, width: int, classes: int) -> Net:
    """A classifier. It pools over most of the picture, so a mark learned in one place is known in the others."""
    layers: list[Layer] = [convolution(rng, shape[0], width, 2), RELU, convolution(rng, width, 2 * width)]
    layers += [MaxPool2d(max(1, min(shape[1:]) // 4)), RELU]
    pooled = shape
    for layer in layers:
        pooled = layer.output_shape(pooled)
    inputs = math.prod(pooled)
    output = Dense(rng.normal(0, 0.1 / math.sqrt(inputs), (classes, inputs)), np.zeros(classes))
    return Net.of(Network([*layers, output]), shape)
