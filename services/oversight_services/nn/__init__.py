"""Trains the reference players' networks, in numpy.

They are so small that a framework would spend most of each step on its own bookkeeping: docs/measurements.md has the
comparison. The tests hold every layer's gradient equal to torch's. All randomness comes from the player's generator.
"""

from .layers import Affine
from .losses import log_losses, logit_grad
from .net import Net
from .optimisers import Adam, fit_lbfgs
from .shapes import RELU, cnn, convolution, mlp

__all__ = ["RELU", "Adam", "Affine", "Net", "cnn", "convolution", "fit_lbfgs", "log_losses", "logit_grad", "mlp"]
