"""Torch modules for the protocol's layers that torch lacks. `Network.from_torch` converts them.

A decoder that scores each pair of neighbouring tokens, and adds the scores up:

    nn.Sequential(
        Product(Embedding(4096, 16), nn.Sequential(Embedding(4096, 16), Shift(1))),
        Pool("sum"),
        nn.Linear(16, 2),
    )
"""

from functools import reduce

import torch
from torch import Tensor, nn


class Sin(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.sin()


class Embedding(nn.Embedding):
    """An `nn.Embedding` that takes ids of any type, and in which an id past the last row wraps around."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.long() % self.num_embeddings)


class Pool(nn.Module):
    """The "sum", "mean" or "max" over the tokens of rows of shape (tokens, width)."""

    def __init__(self, name: str = "mean") -> None:
        super().__init__()
        self.name = name

    def forward(self, x: Tensor) -> Tensor:
        return x.amax(1) if self.name == "max" else getattr(x, self.name)(1)


class Shift(nn.Module):
    """Gives each token the values of the one `steps` before it. The first tokens get zeros."""

    def __init__(self, steps: int = 1) -> None:
        super().__init__()
        self.steps = steps

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([torch.zeros_like(x[:, : self.steps]), x], 1)[:, : x.shape[1]]


class Branching(nn.Module):
    def __init__(self, *branches: nn.Module) -> None:
        super().__init__()
        self.branches = nn.ModuleList(branches)


class Product(Branching):
    """Gives its input to each branch, and multiplies their outputs. `nn.Identity()` stands for the input itself."""

    def forward(self, x: Tensor) -> Tensor:
        return reduce(torch.mul, (branch(x) for branch in self.branches))


class Sum(Branching):
    """Gives its input to each branch, and adds their outputs."""

    def forward(self, x: Tensor) -> Tensor:
        return reduce(torch.add, (branch(x) for branch in self.branches))


class Residual(Sum):
    """Runs the modules in order, and adds their input to the result."""

    def __init__(self, *modules: nn.Module) -> None:
        super().__init__(nn.Identity(), nn.Sequential(*modules))
