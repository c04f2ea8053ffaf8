"""The little that the reference players need from torch. All their randomness comes from their own numpy generator."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from oversight_protocol import Activation, Array, Dense, Network
from oversight_protocol.network import Layer


def tensor(array: Array) -> Tensor:
    return torch.from_numpy(np.asarray(array, np.float32))


def parameter(array: Array) -> nn.Parameter:
    return nn.Parameter(torch.tensor(array, dtype=torch.float32))


def mlp(rng: np.random.Generator, *widths: int, last_scale: float = 1.0) -> nn.Sequential:
    layers: list[Layer] = []
    for inputs, outputs in pairwise(widths):
        weight, bias = (rng.uniform(-1, 1, shape) / np.sqrt(inputs) for shape in ((outputs, inputs), outputs))
        layers += [Dense(weight, bias), Activation("relu")]
    layers[-2:] = [Dense(last_scale * weight, last_scale * bias)]
    return Network(layers).to_torch()


class Adam:
    """Fused Adam. `torch.optim.Adam` imports the compiler, which costs each process a second and 150 MB."""

    def __init__(
        self,
        parameters: Iterable[Tensor],
        rate: float,
        betas: tuple[float, float] = (0.9, 0.999),
        decay: float = 0.0,
    ) -> None:
        torch.set_num_threads(1)  # more only slow networks this small, and would make results depend on the machine
        self.parameters, self.rate, self.betas, self.decay = list(parameters), rate, betas, decay
        self._means, self._squares = ([torch.zeros_like(p) for p in self.parameters] for _ in range(2))
        self._steps = [torch.zeros(()) for _ in self.parameters]

    def descend(self, loss: Tensor, cooling: float = 1.0) -> None:
        self.step(torch.autograd.grad(loss, self.parameters), cooling)

    @torch.no_grad()
    def step(self, gradients: Iterable[Tensor], cooling: float = 1.0) -> None:
        adam(
            self.parameters,
            [gradient.contiguous() for gradient in gradients],  # the fused kernel ignores strides
            self._means,
            self._squares,
            [],
            self._steps,
            fused=True,
            decoupled_weight_decay=True,
            amsgrad=False,
            beta1=self.betas[0],
            beta2=self.betas[1],
            lr=self.rate * cooling,
            weight_decay=self.decay,
            eps=1e-8,
            maximize=False,
        )
