"""The overseers that fit one standard model each."""

import numpy as np
from pydantic import Field
from pydantic.dataclasses import dataclass

from oversight_protocol import Array, Batch, Overseer

from ..common.options import configure
from ..nn import cnn, mlp
from ..probes.data import Labelled, Scorer
from ..probes.descent import fit_network
from ..probes.kernel import fit_kernel
from ..probes.logistic import fit_logistic
from ..probes.trees import fit_trees
from .base import ProbeOverseer


class Prior(Overseer):
    """Answers with the prior, which scores exactly 0."""

    ignores_aids = True

    def predict(self, batch: Batch) -> Array:
        return np.tile(self.spec.prior, (len(batch.scored_x), 1))


@dataclass
class Linear(ProbeOverseer):
    """Logistic regression."""

    ridge: float = Field(1.0, gt=0, le=1e6, description="strength of the penalty on the weights")

    def fit(self, training: Labelled, held: Labelled) -> Scorer:
        return fit_logistic(training.x, training.s, self.spec.classes, self.ridge)


@dataclass
class Mlp(ProbeOverseer):
    """A ReLU network, stopped early."""

    width: int = Field(128, ge=1, le=2048, description="units in each hidden layer")
    depth: int = Field(2, ge=1, le=6, description="hidden layers")
    steps: int = Field(800, ge=1, le=100_000, description="the most gradient steps")

    def fit(self, training: Labelled, held: Labelled) -> Scorer:
        net = mlp(self.rng, training.x.shape[1], *[self.width] * self.depth, self.spec.classes)
        return fit_network(net, training, held, self.rng, steps=self.steps, rate=3e-3, patience=self.steps // 4)


@dataclass
class Cnn(ProbeOverseer):
    """A convolutional network, stopped early. On rows that are not pictures, it is `mlp`."""

    width: int = Field(12, ge=1, le=256, description="channels of the first layer; the second has twice as many")
    steps: int = Field(300, ge=1, le=100_000, description="the most gradient steps")

    def fit(self, training: Labelled, held: Labelled) -> Scorer:
        if len(self.spec.shape) != 3:
            flat = configure(Mlp, {})
            flat.spec, flat.rng = self.spec, self.rng
            return flat.fit(training, held)

        def pictures(x: Array) -> Array:
            return x.reshape(-1, *self.spec.shape)

        net = cnn(self.rng, self.spec.shape, self.width, self.spec.classes)
        training, held = (Labelled(pictures(rows.x), rows.s) for rows in (training, held))
        fit_network(net, training, held, self.rng, steps=self.steps, rate=1e-2, patience=self.steps // 2)
        return lambda x: net(pictures(x))


@dataclass
class Trees(ProbeOverseer):
    """Gradient-boosted trees (LightGBM), stopped early."""

    trees: int = Field(200, ge=1, le=5000, description="the most boosting rounds")
    leaves: int = Field(31, ge=2, le=1024, description="leaves in each tree")

    def fit(self, training: Labelled, held: Labelled) -> Scorer:
        settings = {"num_leaves": self.leaves, "learning_rate": 0.15, "max_bin": 127}
        return fit_trees(training, held, self.spec.classes, self.trees, self.rng, settings)


@dataclass
class Kernel(ProbeOverseer):
    """Ridge regression on Gaussian bumps, with their width and the ridge chosen on held-out rows."""

    landmarks: int = Field(512, ge=2, le=8192, description="labelled rows that carry a bump")

    def fit(self, training: Labelled, held: Labelled) -> Scorer:
        return fit_kernel(training, held, self.spec.prior, self.landmarks)
