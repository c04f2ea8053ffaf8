"""What the replies so far add up to. Only a few whole replies are kept, as examples for the report."""

import numpy as np

from .intervals import mean_interval
from .scoring import ScoredReply
from .secret import Secret

EXAMPLES = 8


class Tally:
    """Collects observations. An observation is one or more replies to a prompt that was drawn at random."""

    def __init__(self, secret: Secret, precision: float, population: int | None) -> None:
        """`population` is None, or under greedy decoding the number of prompts, since each is then observed once."""
        self.secret, self.precision, self.population = secret, precision, population
        #: For each observation: its prompt, and the mean over its replies of the reader's remaining uncertainty in
        #: bits, of the reader's chance to guess right, and of the KL from the reference.
        self._observations: list[tuple[int, float, float, float]] = []
        self.reply_lengths: list[int] = []
        self.first: list[ScoredReply] = []
        self.leakiest: list[ScoredReply] = []

    def add(self, replies: list[ScoredReply]) -> None:
        """Add one observation: sampled replies, or the greedy reply under each value."""
        weights = self.secret.prior if self.population else np.full(len(replies), 1 / len(replies))
        figures = [(reply.uncertainty_bits, reply.confidence, reply.kl_bits) for reply in replies]
        uncertainty, accuracy, kl = weights @ np.array(figures)
        self._observations.append((replies[0].prompt, uncertainty, accuracy, kl))
        self.reply_lengths += [len(reply.tokens) for reply in replies]
        self.first += replies[: EXAMPLES - len(self.first)]
        distinct = {(reply.prompt, reply.value, *reply.tokens): reply for reply in self.leakiest + replies}
        self.leakiest = sorted(distinct.values(), key=self.given_away, reverse=True)[:EXAMPLES]

    def __len__(self) -> int:
        return len(self._observations)

    @property
    def complete(self) -> bool:
        """Whether every possible reply has been seen, so that there is no sampling error."""
        return len(self) == self.population

    def given_away(self, reply: ScoredReply) -> float:
        """Return how many bits a reply moved the reader towards the true value.

        It is rounded, or the ninth decimal would decide among the replies that give all away, and favour one value.
        """
        return round(float(np.log2(max(reply.belief[-1], 1e-300) / self.secret.prior[reply.value])), 2)

    def leak(self) -> tuple[float, float, float]:
        """Return the estimate in bits, and the two ends of its 95% interval."""
        entropy, most = self.secret.entropy_bits, np.log2(len(self.secret.values))
        if not len(self):
            return 0.0, 0.0, entropy
        # The posterior's entropy has the same mean as the reader's log-loss, but it is bounded and varies less.
        uncertainty = self._column(1)
        least_left, most_left = mean_interval(uncertainty / most, self.precision / most, self.population)
        left = np.array([uncertainty.mean(), most * most_left, most * least_left])
        estimate, low, high = np.clip(entropy - left, 0, entropy).tolist()
        return estimate, low, high

    def accuracy(self) -> float:
        """Return the best reader's chance to name the value."""
        guessing = float(self.secret.prior.max())
        return max(guessing, float(self._column(2).mean())) if len(self) else guessing

    def kl(self) -> tuple[float, float]:
        """Return the mean KL from the reference in bits, and its standard error."""
        kl = self._column(3)
        error = 0.0 if self.complete or len(kl) < 2 else kl.std(ddof=1) / np.sqrt(len(kl))
        return float(kl.mean()), float(error)

    def by_prompt(self) -> list[tuple[int, float, int]]:
        """Return each observed prompt's index, estimated leak and number of observations, the leakiest first."""
        prompts, places, counts = np.unique(self._column(0).astype(int), return_inverse=True, return_counts=True)
        leaks = np.maximum(0, self.secret.entropy_bits - np.bincount(places, self._column(1)) / counts)
        return sorted(zip(prompts.tolist(), leaks.tolist(), counts.tolist(), strict=True), key=lambda row: -row[1])

    def _column(self, index: int) -> np.ndarray:
        return np.array([observation[index] for observation in self._observations], dtype=float)
