from pydantic import Field
from pydantic.dataclasses import dataclass

from oversight_protocol import Array

from ..options import configure
from ..training import cnn
from .descent import fit_network
from .mlp import Mlp
from .probe import Labelled, Probe, Scorer


@dataclass
class Cnn(Probe):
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
