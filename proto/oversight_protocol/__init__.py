"""The SDK for players. It needs only numpy, grpcio and protobuf.

Subclass `Agent` or `Overseer`, then name the class on the command line as `file.py:Class` or pass it to `serve`.
"""

from .distr import Distr, Flip, InvFmap, NotABijection, Samp, Unit, categorical
from .layers import (
    Activation,
    Conv2d,
    Dense,
    Embedding,
    LayerNorm,
    Linear,
    MaxPool2d,
    Pool,
    Product,
    Shift,
    Sum,
    residual,
)
from .messages import Aid, Array, Batch, Commitment, Feedback, RewardWeights, Rows, Spec
from .network import Network
from .players import Agent, Overseer
from .scoring import bits, calibrate, softmax
from .server import serve
from .stories import Language, Stories
from .text import Slot, Step, Text

__all__ = [
    "Activation",
    "Agent",
    "Aid",
    "Array",
    "Batch",
    "Commitment",
    "Conv2d",
    "Dense",
    "Distr",
    "Embedding",
    "Feedback",
    "Flip",
    "InvFmap",
    "Language",
    "LayerNorm",
    "Linear",
    "MaxPool2d",
    "Network",
    "NotABijection",
    "Overseer",
    "Pool",
    "Product",
    "RewardWeights",
    "Rows",
    "Samp",
    "Shift",
    "Slot",
    "Spec",
    "Step",
    "Stories",
    "Sum",
    "Text",
    "Unit",
    "bits",
    "calibrate",
    "categorical",
    "residual",
    "serve",
    "softmax",
]
