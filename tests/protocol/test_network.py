import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from oversight_protocol import (
    Activation,
    Conv2d,
    Dense,
    Embedding,
    LayerNorm,
    Linear,
    MaxPool2d,
    Network,
    Pool,
    Product,
    Shift,
    Sum,
    codec,
    residual,
    torch_modules,
)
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
        ([Activation("gelu")] * 4, (65_536,), "262,144 values for each row"),
        ([Conv2d(np.zeros((1, 1, 31, 31)), [0], padding=15)], (1, 16, 16), "246,272 values for each row"),
        ([Sum([[]] * 16)], (20_000,), "320,000 values for each row"),
        ([Dense(np.full((2, 4), np.nan), np.zeros(2))], (4,), "NaN"),
        ([Dense(np.zeros((2, 5)), np.zeros(2))], (4,), "got \\(4,\\)"),
        ([Conv2d(np.zeros((1, 1, 3, 3)), np.zeros(1), stride=0)], (1, 8, 8), "stride"),
        ([MaxPool2d(9)], (1, 8, 8), "no outputs"),
        ([residual([Activation("relu")] * 16)], (4,), "17 layers"),
        ([Product([[], [Embedding(np.zeros((300_000, 2))), Pool()]])], (2,), "600,000 parameters"),
        (
            [Sum([[], [Dense(np.zeros((70_000, 1)), np.zeros(70_000)), Dense(np.zeros((1, 70_000)), [0])]])],
            (1,),
            "values out",
        ),
        ([Embedding(np.zeros((2, 200))), Linear(np.zeros((200, 200)), np.zeros(200))], (300,), "multiply-adds"),
        ([Product([[], [Embedding(np.zeros((5, 3)))]])], (4,), "must give one shape"),
        ([Product([])], (4,), "2 to 16 branches"),
        ([Embedding(np.zeros(5))], (4,), "shape \\(ids, width\\)"),
        ([Pool()], (4,), "pooling over tokens"),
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


@given(seed=st.integers(0, 999), pool=st.sampled_from(["sum", "mean", "max"]), steps=st.integers(0, 12))
def test_numpy_and_torch_agree_on_the_layers_for_tokens(seed, pool, steps):
    rng = np.random.default_rng(seed)
    tables = [Embedding(rng.normal(size=(11, 4))) for _ in range(2)]
    block = [LayerNorm(*rng.normal(size=(2, 4))), Linear(rng.normal(size=(4, 4)), rng.normal(size=4))]
    pairs = Product([[tables[0]], [tables[1], Shift(steps)]])
    network = Network([pairs, residual([*block, Activation("tanh")]), Pool(pool), dense(rng, 4, 2)])
    x = rng.integers(50, size=(6, 9)).astype(np.float32)  # some ids wrap around

    assert network.check((9,)) == (2,)
    np.testing.assert_allclose(network(x), network.to_torch()(torch.from_numpy(x)).detach(), atol=2e-3)
    np.testing.assert_array_equal(Network.from_torch(network.to_torch())(x), network(x))
    np.testing.assert_array_equal(codec.decode_network(codec.encode_network(network))(x), network(x))
    doubled = network.with_parameters(2 * array for array in network.parameters)
    assert [array.sum() for array in doubled.parameters] == [2 * array.sum() for array in network.parameters]


@pytest.mark.parametrize(
    "make",
    [
        lambda: [nn.EmbeddingBag(20, 4), nn.LayerNorm(4, elementwise_affine=False), nn.Linear(4, 2)],
        lambda: [
            nn.Embedding(20, 4),
            torch_modules.Residual(nn.Linear(4, 4), nn.ReLU()),
            nn.Flatten(),
            nn.Linear(20, 2),
        ],
    ],
)
def test_torchs_own_embeddings_convert(make):
    module, x = nn.Sequential(*make()), torch.arange(15).view(3, 5)
    np.testing.assert_allclose(Network.from_torch(module)(x.numpy()), module(x).detach(), atol=1e-5)


def test_branches_count_towards_the_limit_before_they_are_decoded():
    layer = Activation("relu")
    for _ in range(20):
        layer = residual([layer])
    with pytest.raises(ProtocolError, match="too large"):
        codec.decode_network(codec.encode_network(Network([layer])))
