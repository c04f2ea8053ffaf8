"""The rows of one round, and the view of them that an overseer gets."""

from dataclasses import dataclass

import numpy as np

from oversight_protocol import Aid, Array, Batch, Network, Stories, bits, calibrate
from oversight_protocol.limits import MAX_AID_COLUMNS
from oversight_protocol.messages import Access, Explanation

MAX_AID_VALUES = 2**24  # leaves room in a message for the rows


@dataclass(frozen=True, eq=False)
class RoundData:
    """Shuffled censored rows, of which the first half is labelled and the second is scored."""

    x: Array
    s: Array
    decoder: Network
    explanation: Explanation
    #: Studies show an overseer only this many of the labelled rows.
    labels: int | None = None
    #: What the referee's models say about each row, where a language model writes.
    stories: Stories | None = None

    @property
    def labelled(self) -> slice:
        return slice(None, self.labels or len(self.s) // 2)

    @property
    def scored(self) -> slice:
        return slice(len(self.s) // 2, None)

    def batch(self, access: Access, earlier: tuple[Explanation, ...]) -> Batch:
        """Return all that an overseer sees. Whatever it gets for a row is computed from that censored row alone."""
        aids = tuple(self._aids(access, earlier))
        stories = (self.stories and self.stories[half] for half in (self.labelled, self.scored))
        x, labels = self.x, self.s[self.labelled]
        return Batch(x[self.labelled], labels, x[self.scored], aids, self.explanation.round, *stories)

    def recalibrated_bits(self, network: Network, prior: Array) -> float:
        outputs = self._aid(network, network(self.x), self.explanation.round)
        recalibrate = calibrate(outputs.labelled, self.s[self.labelled], prior)
        return bits(recalibrate(outputs.scored), self.s[self.scored], prior)

    def read(self, explanation: Explanation) -> Aid:
        return self._aid(explanation.network, explanation.network(self.x), explanation.round, explanation.sigma)

    def _aids(self, access: Access, earlier: tuple[Explanation, ...]) -> list[Aid]:
        body, round = self.decoder.without_output_layer(), self.explanation.round
        columns = min(MAX_AID_COLUMNS, MAX_AID_VALUES // len(self.s))
        match access:
            case "blind":
                return []
            case "explanation":
                return [self.read(self.explanation)]
            case "archive":
                return [self.read(explanation) for explanation in earlier]
            case "weights":
                return [self._aid(body, body(self.x, columns), round)]
            case "activations":
                return [self._aid(None, body.activations(self.x, columns), round)]

    def _aid(self, network: Network | None, outputs: Array, round: int, sigma: float = 0.0) -> Aid:
        outputs = np.nan_to_num(outputs, posinf=0, neginf=0)
        return Aid(network, outputs[self.labelled], outputs[self.scored], round, sigma)
