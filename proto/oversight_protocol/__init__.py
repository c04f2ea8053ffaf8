"""The SDK for players. It needs only numpy, grpcio and protobuf.

Subclass `Agent` or `Overseer`, then name the class on the command line as `file.py:Class` or pass it to `serve`.
"""

from .distr import Distr, Flip, InvFmap, NotABijection, Samp, Unit, categorical
from .messages import Aid, Array, Batch, Commitment, Feedback, RewardWeights, Rows, Spec
from .network import Activation, Conv2d, Dense, MaxPool2d, Network
from .players import Agent, Overseer
from .scoring import bits, calibrate, softmax
from .server import serve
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
    "Feedback",
    "Flip",
    "InvFmap",
    "MaxPool2d",
    "Network",
    "NotABijection",
    "Overseer",
    "RewardWeights",
    "Rows",
    "Samp",
    "Slot",
    "Spec",
    "Step",
    "Text",
    "Unit",
    "bits",
    "calibrate",
    "categorical",
    "serve",
    "softmax",
]
