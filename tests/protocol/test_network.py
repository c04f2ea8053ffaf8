import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from oversight_protocol import Activation, Conv2d, Dense, MaxPool2d, Network, codec
from oversight_protocol.errors import ProtocolError
from oversight_protocol.network import ACTIVATIONS


def dense(rng, inputs, outputs):
    return Dense(rng.normal(size=(outputs, inputs)) / np.sqrt(inputs), rng.normal(size=outputs))


@pytest.mark.parametrize("activation", ACTIVATIONS)
@given(seed=st.integers(0, 999), stride=st.integers(1, 2), padding=st.integers(0, 1), pool=st.integers(1, 2))
def test_numpy_and_torch_agree_on_every_kind_of_layer(activation, seed, stride, padding, pool):
    rng = np.random.default_rng(seed)
    body = [Conv2d(rng.normal(size=(3, 2, 3, 2)), rng.normal(size=3), stride, padding), Activation(activation)]
    body.append(MaxPool2d(pool))
    width = np.prod(Network(body).check((2, 7, 8)))
    network = Network([*body, dense(rng, width, 5), Activation(activation), dense(rng, 5, 2)])
    x = rng.normal(size=(4, 2, 7, 8)).astype(np.float32)

    module = network.to_torch()
    np.testing.assert_allclose(network(x), module(torch.from_numpy(x)).detach(), atol=1e-4)
    np.testing.assert_array_equal(Network.from_torch(module)(x), network(x))
    np.testing.assert_array_equal(codec.decode_network(codec.encode_network(network))(x), network(x))


def test_a_row_is_evaluated_alone():
    rng = np.random.default_rng(0)
    network, x = Network([dense(rng, 6, 9), Activation("sin"), dense(rng, 9, 2)]), rng.normal(size=(50, 6))
    np.testing.assert_allclose(network(x)[7], network(x[7:8])[0], atol=1e-6)


@pytest.mark.parametrize(
    ("layers", "shape", "reason"),
    [
        ([Activation("relu")] * 17, (4,), "17 layers"),
        ([Dense(np.zeros((1000, 600)), np.zeros(1000))], (600,), "601,000 parameters"),
        ([Dense(np.zeros((70_000, 1)), np.zeros(70_000))], (1,), "values out of one layer"),
        ([Conv2d(np.zeros((40, 40, 5, 5)), np.zeros(40))], (40, 30, 30), "multiply-adds"),
        ([Dense(np.full((2, 4), np.nan), np.zeros(2))], (4,), "NaN"),
        ([Dense(np.zeros((2, 5)), np.zeros(2))], (4,), "got \\(4,\\)"),
        ([Conv2d(np.zeros((1, 1, 3, 3)), np.zeros(1), stride=0)], (1, 8, 8), "stride"),
        ([MaxPool2d(9)], (1, 8, 8), "no outputs"),
    ],
)
def test_a_network_beyond_the_limits_is_refused_with_the_cause(layers, shape, reason):
    with pytest.raises(ProtocolError, match=reason):
        Network(layers).check(shape)


@pytest.mark.parametrize("module", [nn.BatchNorm1d(3), nn.GELU(), nn.Conv2d(2, 2, 3, groups=2)])
def test_a_torch_layer_that_would_change_meaning_is_refused(module):
    with pytest.raises(ProtocolError, match="protocol"):
        Network.from_torch(nn.Sequential(module))


class Residual(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


class Clamped(nn.Sequential):
    def forward(self, x):
        return super().forward(x.clamp(-6, 6))


class Doubled(nn.Linear):
    def forward(self, x):
        return 2 * super().forward(x)


def hooked():
    module = nn.Sequential(nn.Linear(3, 3))
    module.register_forward_hook(lambda module, inputs, output: -output)
    return module


@pytest.mark.parametrize(
    "make",
    [
        lambda: Residual(nn.Linear(3, 3), nn.Tanh()),
        lambda: nn.Sequential(Residual(nn.Linear(3, 3)), nn.Linear(3, 2)),
        lambda: nn.Sequential(Residual(nn.Conv2d(1, 1, 3, padding=1)), nn.Flatten(), nn.Linear(36, 2)),
        lambda: Clamped(nn.Linear(3, 2)),
        lambda: nn.Sequential(Doubled(3, 2)),
        hooked,
    ],
)
def test_a_module_that_computes_more_than_its_layers_is_refused(make):
    with pytest.raises(ProtocolError, match="something other than its layers"):
        Network.from_torch(make())


def test_nested_sequentials_convert_and_are_left_as_they_were():
    block = nn.Sequential(nn.Conv2d(1, 2, 3), nn.Sequential(nn.ReLU(), nn.Dropout(), nn.MaxPool2d(2)))
    module, state = nn.Sequential(block, nn.Flatten(), nn.Linear(30, 2)).double(), torch.get_rng_state()
    network, x = Network.from_torch(module), np.random.default_rng(0).normal(size=(5, 1, 8, 12))
    assert module.training
    assert torch.equal(state, torch.get_rng_state())
    np.testing.assert_allclose(network(x), module.eval()(torch.tensor(x)).detach(), atol=1e-5)
