"""Noise on a decoder's parameters rarely destroys it: averaging copies, or a few gradient steps, bring it back."""

from collections.abc import Iterator

import numpy as np
from pydantic import Field
from pydantic.dataclasses import dataclass

from oversight_protocol import Aid, Array, Batch, Network, calibrate
from oversight_protocol.network import Weighted

from ..nn import Net
from ..probes.data import Labelled, Scorer
from ..probes.descent import fit_network
from ..probes.logistic import fit_logistic
from .base import AccumulatingOverseer

#: Steps times the values that a row goes through. The largest convolutions allowed would otherwise take many minutes.
MOST_VALUES = 2**25


@dataclass
class Repair(AccumulatingOverseer):
    """Fine-tunes the explanation, or an average of the archived ones, on the labelled rows.

    Given the decoder's weights or activations, it fits a last layer. With no aid, it is the linear overseer.
    """

    steps: int = Field(200, ge=0, le=100_000, description="the most fine-tuning steps; 0 takes explanations as given")
    memory: bool = Field(default=True, description="keep earlier rounds' labelled rows, even if the agent changes")

    def predict(self, batch: Batch) -> Array:
        if self.spec.access in ("weights", "activations"):
            labelled, scored = Labelled(batch.aids[0].labelled, batch.labels), batch.aids[0].scored
            explanations: tuple[Aid, ...] = ()
        else:
            labelled = self.remember(batch) if self.memory else Labelled(batch.labelled_x, batch.labels)
            scored, explanations = batch.scored_x, batch.aids
        training, held = labelled.split()
        scorers: list[Scorer] = [
            fit_logistic(training.x, training.s, self.spec.classes),
            *self.repairs(explanations, training, held),
        ]
        best = max(scorers, key=lambda scorer: held.readable_bits(scorer, self.spec.prior))
        return calibrate(best(held.x), held.s, self.spec.prior)(best(scored))

    def repairs(self, explanations: tuple[Aid, ...], training: Labelled, held: Labelled) -> Iterator[Scorer]:
        """The most promising average of the explanations, and then that average fine-tuned. Rows are as received."""
        if not explanations:
            return
        prior, sample = self.spec.prior, Labelled(training.x[:1024], training.s[:1024])
        network, sigma = max(_averages(explanations), key=lambda each: sample.readable_bits(_finite(each[0]), prior))
        yield _finite(network)
        if self.steps and network.parameters:
            net, rate = Net.of(network, self.spec.shape), float(np.clip(sigma / 4, 0.01, 0.2))
            steps = min(self.steps, MOST_VALUES // network.values_per_row(self.spec.shape))
            with np.errstate(all="ignore"):  # a loss that has overflowed is never the best
                fit_network(net, training, held, self.rng, steps=steps, rate=rate, patience=100)
            yield _finite(net.exported(network))


def _averages(explanations: tuple[Aid, ...]) -> Iterator[tuple[Network, float]]:
    """Averages of all, the latest half, the latest quarter... since the agent may have changed its code on the way.

    Each comes with the noise left on it.
    """
    copies = [(aid.network, aid.sigma) for aid in explanations if aid.network is not None]
    latest = copies[-1][0]
    copies = [(network, sigma) for network, sigma in copies if _architecture(network) == _architecture(latest)]
    while copies:
        precisions = np.array([1 / (sigma**2 + 1e-4) for _, sigma in copies])
        stacks = zip(*(network.parameters for network, _ in copies), strict=True)
        average = latest.with_parameters(np.average(stack, axis=0, weights=precisions) for stack in stacks)
        yield average, float(precisions.sum() ** -0.5)
        copies = copies[(len(copies) + 1) // 2 :]


def _architecture(network: Network) -> list[object]:
    return [layer.weight.shape if isinstance(layer, Weighted) else layer for layer in network.layers]


def _finite(network: Network) -> Scorer:
    return lambda x: np.nan_to_num(network(x), posinf=0, neginf=0)
