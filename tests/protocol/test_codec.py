from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from oversight_protocol import Activation, Conv2d, Dense, MaxPool2d, Network, codec
from oversight_protocol.errors import ProtocolError
from oversight_protocol.v1 import game_pb2 as pb
from support import mutations


@given(arrays.arrays(np.float32, arrays.array_shapes(max_dims=4)))
def test_a_tensor_arrives_as_it_was_sent_whatever_its_layout(array):
    for view in (array, array.T, array.astype(">f4")):
        np.testing.assert_array_equal(codec.decode_tensor(codec.encode_tensor(view)), view)


@pytest.mark.parametrize(
    "tensor",
    [
        pb.Tensor(),
        pb.Tensor(dtype=pb.Tensor.FLOAT32, shape=[2**31, 2**31], data=bytes(8)),
        pb.Tensor(dtype=pb.Tensor.FLOAT32, shape=[0, 2**32 - 1, 2**32 - 1]),
        pb.Tensor(dtype=pb.Tensor.FLOAT32, shape=[1] * 99, data=bytes(4)),
    ],
)
def test_a_tensor_that_lies_about_itself_is_refused(tensor):
    with pytest.raises(ProtocolError, match="tensor"):
        codec.decode_tensor(tensor)


NETWORK = Network(
    [
        Conv2d(np.ones((1, 1, 2, 2)), np.ones(1), 1, 1),
        MaxPool2d(2),
        Activation("relu"),
        Dense(np.ones((2, 4)), np.ones(2)),
    ]
)


@settings(max_examples=1500)
@given(mutations(codec.encode_network(NETWORK).SerializeToString()) | st.binary(max_size=40))
def test_a_damaged_network_is_refused_or_runs_as_it_was_checked(data):
    with suppress(ProtocolError):
        network = codec.decode_network(codec.parse(pb.Network, data))
        shape = network.check((1, 4, 4))
        assert network(np.ones((3, 1, 4, 4))).shape == (3, np.prod(shape))
