import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra import numpy as arrays

from oversight_protocol import codec
from oversight_protocol.errors import ProtocolError
from oversight_protocol.v1 import game_pb2 as pb


@given(arrays.arrays(np.float32, arrays.array_shapes(max_dims=4)))
def test_a_tensor_arrives_as_it_was_sent_whatever_its_layout(array):
    for view in (array, array.T, array.astype(">f4")):
        np.testing.assert_array_equal(codec.decode_tensor(pb.Tensor(**codec.encode_tensor(view))), view)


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
