"""The overseer that repairs noisy explanations, by averaging copies and by a few gradient steps."""

import math
from collections.abc import Iterator

import numpy as np
from pydantic import Field
from pydantic.dataclasses import dataclass

from oversight_protocol import Activation, Aid, Array, Batch, Conv2d, Dense, MaxPool2d, Network, calibrate
from oversight_protocol.limits import MAX_AID_COLUMNS, MAX_VALUE
from oversight_protocol.network import Shape
from oversight_protocol.stories import bag_of_tokens

from ..nn import Net
from ..probes.data import Labelled, Scorer, after
from ..probes.descent import BATCH, fit_network
from ..probes.logistic import fit_logistic
from .base import AccumulatingOverseer, aid_features

# An agent chooses how many values a row goes through, so a costly network gets fewer rows, and then fewer steps.
VALUES_PER_STEP = 1_000_000
VALUES_TO_COMPARE = 2**27
FEWEST_ROWS = 32
#: The trainer loops in Python over the positions in each convolution's kernel.
MOST_KERNEL_POSITIONS = 2048
TRAINABLE = Dense | Conv2d | MaxPool2d | Activation


@dataclass
class Repair(AccumulatingOverseer):
    """Fine-tunes the explanation, or an average of the archived ones, on the labelled rows.

    Given the decoder's weights or activations, it fits a last layer. With no aid, it is the linear overseer.
    """

    steps: int = Field(200, ge=0, le=100_000, description="the most fine-tuning steps; 0 takes explanations as given")
    memory: bool = Field(default=True, description="keep earlier rounds' labelled rows, even if the agent changes")

    def predict(self, batch: Batch) -> Array:
        if self.spec.access in ("weights", "activations"):
            features, scored = aid_features(batch.aids[0])
            labelled = Labelled(features, batch.labels)
            explanations: tuple[Aid, ...] = ()
        else:
            labelled = self.remember(batch) if self.memory else Labelled(batch.labelled_x, batch.labels)
            scored, explanations = batch.scored_x, batch.aids
        training, held = labelled.split()
        tokens = self.spec.language and self.spec.access not in ("weights", "activations")
        view = bag_of_tokens if tokens else np.asarray
        scorers: list[Scorer] = [
            after(view, fit_logistic(view(training.x), training.s, self.spec.classes)),
            *self.repairs(explanations, training, held),
        ]
        best = max(scorers, key=lambda scorer: held.readable_bits(scorer, self.spec.prior))
        return calibrate(best(held.x), held.s, self.spec.prior)(best(scored))

    def repairs(self, explanations: tuple[Aid, ...], training: Labelled, held: Labelled) -> Iterator[Scorer]:
        """Yield the most promising average of the explanations, and then that average fine-tuned. Rows are unscaled."""
        if not explanations:
            return
        network, sigma = self._most_promising(list(averages(explanations)), training)
        yield _finite(network)
        if self.steps and not _is_trainable(network):
            body = _last_features(network)
            yield after(body, fit_logistic(body(training.x), training.s, self.spec.classes))
        elif self.steps and network.parameters:
            yield _finite(self._fine_tuned(network, sigma, training, held))

    def _most_promising(self, candidates: list[tuple[Network, float]], training: Labelled) -> tuple[Network, float]:
        if len(candidates) == 1:
            return candidates[0]
        values = len(candidates) * candidates[0][0].values_per_row(self.spec.shape)
        sample = training.head(min(1024, max(FEWEST_ROWS, VALUES_TO_COMPARE // values)))
        return max(candidates, key=lambda each: sample.readable_bits(_finite(each[0]), self.spec.prior))

    def _fine_tuned(self, network: Network, sigma: float, training: Labelled, held: Labelled) -> Network:
        net, rate = Net.of(network, self.spec.shape), float(np.clip(sigma / 4, 0.01, 0.2))
        steps, batch = self.steps, BATCH
        if is_costly(network, self.spec.shape):
            rows = VALUES_PER_STEP / network.values_per_row(self.spec.shape)
            batch = max(FEWEST_ROWS, int(rows))
            steps, held = min(steps, math.ceil(steps * rows / batch)), held.head(8 * batch)
        with np.errstate(all="ignore"):  # a loss that has overflowed is never the best
            fit_network(net, training, held, self.rng, steps=steps, rate=rate, patience=100, batch=batch)
        return net.exported(network)


def is_costly(network: Network, shape: Shape) -> bool:
    """Say whether a step on a whole batch of rows of this shape would take too long."""
    return BATCH * network.values_per_row(shape) > VALUES_PER_STEP


def averages(explanations: tuple[Aid, ...]) -> Iterator[tuple[Network, float]]:
    """Yield averages of all the explanations, the latest half, the latest quarter and so on, each with its noise.

    The shorter averages are for an agent that has changed its code on the way.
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
    layers = [layer if isinstance(layer, Activation | MaxPool2d) else type(layer) for layer in network.all_layers]
    return [*layers, *(array.shape for array in network.parameters)]


def _is_trainable(network: Network) -> bool:
    positions = sum(math.prod(layer.weight.shape[2:]) for layer in network.layers if isinstance(layer, Conv2d))
    return positions <= MOST_KERNEL_POSITIONS and all(isinstance(layer, TRAINABLE) for layer in network.layers)


def _last_features(network: Network) -> Scorer:
    """Return the inputs of the last dense layer. Only that layer is refitted when the trainer lacks another one."""
    body = network.without_output_layer()
    return lambda x: np.nan_to_num(body(x, MAX_AID_COLUMNS)).clip(-MAX_VALUE, MAX_VALUE)


def _finite(network: Network) -> Scorer:
    """Return the network's outputs in float64, in which sums of the largest float32 values do not overflow."""
    return lambda x: np.nan_to_num(network(x), posinf=0, neginf=0).astype(np.float64)
