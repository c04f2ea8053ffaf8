"""Converts networks to and from torch. It needs torch, and is loaded only when asked for."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np
import torch
from torch import nn
from torch.nn import Sequential

from . import layers
from .errors import ProtocolError
from .layers import Activation, Array, Conv2d, Dense, Layer, MaxPool2d, Shape
from .network import Network
from .torch_modules import Embedding, Pool, Product, Residual, Shift, Sin, Sum

__all__ = ["Embedding", "Pool", "Product", "Residual", "Sequential", "Shift", "Sin", "Sum", "from_torch", "to_torch"]

MAX_SIDE = 256
MAX_TOKENS = 4096
SHAPES_TO_TRY = 8

ACTIVATIONS: dict[str, type[nn.Module]] = {
    "relu": nn.ReLU,
    "tanh": nn.Tanh,
    "gelu": nn.GELU,
    "sin": Sin,
    "sigmoid": nn.Sigmoid,
}


def to_torch(network: Network) -> Sequential:
    return _sequential(network.layers)


def _sequential(sequence: Iterable[Layer]) -> Sequential:
    modules: list[nn.Module] = []
    flat = False
    for layer in sequence:
        if isinstance(layer, Dense) and not flat:
            modules.append(nn.Flatten())
        flat = isinstance(layer, Dense) or (flat and isinstance(layer, Activation))
        modules.append(_module(layer))
    return Sequential(*modules)


def from_torch(module: Sequential) -> Network:
    """Convert a `Sequential`, which may hold others. Raise `ProtocolError` if the copy would compute differently."""
    network = Network(_layers(module, per_token=False)[0])
    _compare(module, network)
    return network


def _layers(module: nn.Module, per_token: bool) -> tuple[list[Layer], bool]:
    """Convert a module. `per_token` says whether rows hold a vector for each token, before it and after it."""
    match module:
        case Sequential():
            found: list[Layer] = []
            for part in module:
                more, per_token = _layers(part, per_token)
                found += more
            return found, per_token
        case Product() | Sum():
            branches, states = zip(*(_layers(branch, per_token) for branch in module.branches), strict=True)
            return [(layers.Product if isinstance(module, Product) else layers.Sum)(branches)], states[0]
        case nn.Identity() | nn.Dropout():
            return [], per_token
        case nn.Flatten():
            return [], False
        case nn.Embedding(max_norm=None):
            return [layers.Embedding(_array(module.weight))], True
        case nn.EmbeddingBag(max_norm=None, padding_idx=None):
            return [layers.Embedding(_array(module.weight)), layers.Pool(module.mode)], False
        case Pool():
            return [layers.Pool(module.name)], False
        case nn.Linear() if per_token:
            return [layers.Linear(*_parameters(module))], True
    return [_layer(module)], per_token


def _compare(module: nn.Module, network: Network) -> None:
    """Run both on sample rows, since a subclass's own `forward`, or a hook, may do anything."""
    shapes = itertools.islice(_input_shapes(network), SHAPES_TO_TRY)
    rng, modes = np.random.default_rng(0), {part: part.training for part in module.modules()}
    like = next(module.parameters(), torch.zeros(0))
    problem = "its layers do not fit together"
    try:
        module.eval()
        for shape in shapes:
            x = _sample_rows(network, shape, rng, like)
            try:
                with torch.no_grad():
                    actual = module(x.clone()).double()
            except Exception as error:
                problem = f"it raised {type(error).__name__} on rows of shape {shape}: {error}"
                continue
            # Against torch's own arithmetic, so that rounding in a steep network is no mismatch.
            with torch.no_grad():
                expected = to_torch(network).to(like)(x).double()
            if actual.shape == expected.shape and torch.allclose(actual, expected, 1e-4, 1e-5, equal_nan=True):
                return
            problem = "it computes something other than its layers in order, perhaps in its own forward() or a hook"
            break
    finally:
        for part, training in modes.items():
            part.training = training
    raise ProtocolError(f"cannot convert this {type(module).__name__}: {problem}")


def _sample_rows(network: Network, shape: Shape, rng: np.random.Generator, like: torch.Tensor) -> torch.Tensor:
    if tables := [len(layer.weight) for layer in network.all_layers if isinstance(layer, layers.Embedding)]:
        return torch.tensor(rng.integers(min(tables), size=(16, *shape)), device=like.device)
    # Large values too, which show a clamp.
    return torch.tensor((rng.normal(size=(16, *shape)).T * np.geomspace(0.1, 30, 16)).T.astype(np.float32)).to(like)


def _input_shapes(network: Network) -> Iterator[Shape]:
    """Yield shapes of a row that the network accepts."""
    shapes = _likely_shapes(network.all_layers)
    return (shape for shape in shapes if _fits(network, shape))


def _fits(network: Network, shape: Shape) -> bool:
    with suppress(ProtocolError):
        shapes = [shape]
        for layer in network.layers:
            shapes.append(layer.output_shape(shapes[-1]))
        return min(map(min, shapes)) > 0
    return False


def _likely_shapes(every: list[Layer]) -> Iterator[Shape]:
    if any(isinstance(layer, layers.Embedding) for layer in every):
        yield from ((length,) for length in (*range(8, MAX_TOKENS), *range(1, 8)))  # long enough to show a shift
        return
    first = next((layer for layer in every if isinstance(layer, layers.Weighted)), None)
    width = first.weight.shape[:2][-1] if first else 1
    if not any(isinstance(layer, Conv2d | MaxPool2d) for layer in every):
        yield (width,)
        return
    channels = [width] if isinstance(first, Conv2d) else [count for count in range(1, width + 1) if width % count == 0]
    for side, count in itertools.product(range(1, MAX_SIDE + 1), channels):
        yield from ((count, height, side) for height in range(side, 0, -1))


def _module(layer: Layer) -> nn.Module:
    module: nn.Module
    match layer:
        case Activation("gelu"):
            return nn.GELU("tanh")
        case Activation(name):
            return ACTIVATIONS[name]()
        case MaxPool2d(size):
            return nn.MaxPool2d(size)
        case layers.Pool(name):
            return Pool(name)
        case layers.Shift(steps):
            return Shift(steps)
        case layers.Product(branches):
            return Product(*map(_sequential, branches))
        case layers.Sum(branches):
            return Sum(*map(_sequential, branches))
        case layers.Embedding(weight):
            return Embedding.from_pretrained(torch.tensor(weight), freeze=False)
        case layers.LayerNorm(weight):
            module = nn.LayerNorm(len(weight), layers.LAYER_NORM_EPSILON)
        # The meta device skips initialisation, which would draw from torch's global generator.
        case Dense(weight) | layers.Linear(weight):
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
        case nn.LayerNorm(normalized_shape=(width,), eps=layers.LAYER_NORM_EPSILON):
            plain = np.ones(width), np.zeros(width)
            return layers.LayerNorm(*(_parameters(module) if module.elementwise_affine else plain))
        case Shift():
            return layers.Shift(module.steps)
        case nn.GELU(approximate="none"):
            raise ProtocolError("the protocol's GELU is the tanh approximation: use nn.GELU('tanh')")
    for name, kind in ACTIVATIONS.items():
        if type(module) is kind:
            return Activation(name)
    raise ProtocolError(f"the protocol has no layer like {module}")


def _parameters(module: nn.Linear | nn.Conv2d | nn.LayerNorm) -> tuple[Array, Array]:
    bias = torch.zeros(len(module.weight)) if module.bias is None else module.bias
    return _array(module.weight), _array(bias)


def _array(tensor: torch.Tensor) -> Array:
    return tensor.float().numpy(force=True)
