"""Converts networks to and from torch. The one module of the SDK that needs torch, loaded only when asked for."""

import torch
from torch import nn
from torch.nn import Sequential

from .errors import ProtocolError
from .network import Activation, Array, Conv2d, Dense, Layer, MaxPool2d, Network

__all__ = ["Sequential", "Sin", "from_torch", "to_torch"]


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
    return Network(_layer(part) for part in module if not isinstance(part, nn.Flatten | nn.Identity | nn.Dropout))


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
