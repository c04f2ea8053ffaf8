from pydantic import Field
from pydantic.dataclasses import dataclass

from ..training import mlp
from .descent import fit_network
from .probe import Labelled, Probe, Scorer


@dataclass
class Mlp(Probe):
    """A ReLU network, stopped early."""

    width: int = Field(128, ge=1, le=2048, description="units in each hidden layer")
    depth: int = Field(2, ge=1, le=6, description="hidden layers")
    steps: int = Field(800, ge=1, le=100_000, description="the most gradient steps")

    def fit(self, training: Labelled, held: Labelled) -> Scorer:
        net = mlp(self.rng, training.x.shape[1], *[self.width] * self.depth, self.spec.classes)
        return fit_network(net, training, held, self.rng, steps=self.steps, rate=3e-3, patience=self.steps // 4)
