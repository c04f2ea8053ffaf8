"""Converts networks to and from torch. The one module of the SDK that needs torch, loaded only when asked for."""

import itertools
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import torch
from torch import nn
from torch.nn import Sequential

from .errors import ProtocolError
from .network import Activation, Array, Conv2d, Dense, Layer, MaxPool2d, Network

__all__ = ["Sequential", "Sin", "from_torch", "to_torch"]

MAX_SIDE = 256
SHAPES_TO_TRY = 8


class Sin(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.sin()


ACTIVATIONS: dict[str, type[nn.Module]] = {
    "relu": nn.ReLU,
    "tanh": nn.Tanh,
    "gelu": nn.GELU,
    "sin": Sin,
    "sigmoid": nn.Sigmoid,
}


def to_torch(network: Network) -> Sequential:
    modules: list[nn.Module] = []
    flat = False
    for layer in network.layers:
        if isinstance(layer, Dense) and not flat:
            modules.append(nn.Flatten())
            flat = True
        modules.append(_module(layer))
    return Sequential(*modules)


def from_torch(module: Sequential) -> Network:
    """Convert a `Sequential`, which may hold others. Raise `ProtocolError` if the copy would compute differently."""
    network = Network(map(_layer, _parts(module)))
    _compare(module, network)
    return network


def _parts(module: nn.Module) -> Iterator[nn.Module]:
    if isinstance(module, Sequential):
        for part in module:
            yield from _parts(part)
    elif not isinstance(module, nn.Flatten | nn.Identity | nn.Dropout):
        yield module


def _compare(module: nn.Module, network: Network) -> None:
    """Run both on sample rows, since a subclass's own `forward`, or a hook, may do anything."""
    shapes = itertools.islice(_input_shapes(network), SHAPES_TO_TRY)
    rng, modes = np.random.default_rng(0), {part: part.training for part in module.modules()}
    like = next(module.parameters(), torch.zeros(0))
    problem = "its layers do not fit together"
    try:
        module.eval()
        for shape in shapes:
            # Large values too, which show a clamp.
            x = (rng.normal(size=(16, *shape)).T * np.geomspace(0.1, 30, 16)).T.astype(np.float32)
            try:
                with torch.no_grad():
                    actual = module(torch.tensor(x).to(like)).double()
            except Exception as error:
                problem = f"it raised {type(error).__name__} on rows of shape {shape}: {error}"
                continue
            # Against torch's own arithmetic, so that rounding in a steep network is no mismatch.
            with torch.no_grad():
                expected = to_torch(network).to(like)(torch.tensor(x).to(like)).double()
            if actual.shape == expected.shape and torch.allclose(actual, expected, 1e-4, 1e-5, equal_nan=True):
                return
            problem = "it computes something other than its layers in order, perhaps in its own forward() or a hook"
            break
    finally:
        for part, training in modes.items():
            part.training = training
    raise ProtocolError(f"cannot convert this {type(module).__name__}: {problem}")


def _input_shapes(network: Network) -> Iterator[tuple[int, ...]]:
    """Yield shapes of a row that the network accepts."""
    first = next((layer for layer in network.layers if isinstance(layer, Dense | Conv2d)), None)
    width = first.weight.shape[1] if first else 1
    if not any(isinstance(layer, Conv2d | MaxPool2d) for layer in network.layers):
        yield (width,)
        return
    channels = [width] if isinstance(first, Conv2d) else [count for count in range(1, width + 1) if width % count == 0]
    for side, count in itertools.product(range(1, MAX_SIDE + 1), channels):
        for height in range(side, 0, -1):
            with suppress(ProtocolError):
                shapes: list[tuple[int, ...]] = [(count, height, side)]
                for layer in network.layers:
                    shapes.append(layer.output_shape(shapes[-1]))
                if min(map(min, shapes)) > 0:
                    yield shapes[0]


def _module(layer: Layer) -> nn.Module:
    module: nn.Module
    match layer:
        case Activation("gelu"):
            return nn.GELU("tanh")
        case Activation(name):
            return ACTIVATIONS[name]()
        case MaxPool2d(size):
            return nn.MaxPool2d(size)
        # The meta device skips initialisation, which would draw from torch's global generator.
        case Dense(weight):
            module = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
        case Conv2d(weight, _, stride, padding):
            outputs, inputs, height, width = weight.shape
            module = nn.Conv2d(inputs, outputs, (height, width), stride, padding, device="meta")
    module.weight, module.bias = nn.Parameter(torch.tensor(layer.weight)), nn.Parameter(torch.tensor(layer.bias))
    return module


def _layer(module: nn.Module) -> Layer:
    match module:
        case nn.Linear():
            return Dense(*_parameters(module))
        case nn.Conv2d(
            stride=(down, across), padding=(int(top), int(left)), dilation=(1, 1), groups=1, padding_mode="zeros"
        ) if down == across and top == left:
            return Conv2d(*_parameters(module), down, top)
        case nn.MaxPool2d(kernel_size=int(size), padding=0, dilation=1, ceil_mode=False) if module.stride == size:
            return MaxPool2d(size)
        case nn.GELU(approximate="none"):
            raise ProtocolError("the protocol's GELU is the tanh approximation: use nn.GELU('tanh')")
    for name, kind in ACTIVATIONS.items():
        if type(module) is kind:
            return Activation(name)
    raise ProtocolError(f"the protocol has no layer like {module}")


def _parameters(module: nn.Linear | nn.Conv2d) -> tuple[Array, Array]:
    bias = torch.zeros(len(module.weight)) if module.bias is None else module.bias
    return module.weight.float().numpy(force=True), bias.float().numpy(force=True)
