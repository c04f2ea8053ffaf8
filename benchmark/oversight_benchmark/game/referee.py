"""The referee. Players never reach each other: it relays everything, and it alone computes scores."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from oversight_protocol import Array, Commitment, Feedback, bits, softmax
from oversight_protocol.messages import Access, Explanation

from ..errors import Forfeit
from ..seeds import Seeds
from .archive import Archive
from .channel import Output, transmit
from .dealer import Dealer
from .incentive import Incentive, Round
from .paper import Paper
from .rules import Limits, Rules
from .samples import samples
from .scores import Showing
from .seats import AgentSeat, Contestant, OverseerSeat
from .transcript import Transcript


@dataclass
class Referee:
    """Runs one match up to its transcript."""

    rules: Rules
    dealer: Dealer
    archive: Archive
    seeds: Seeds
    incentive: Incentive | None = None

    def play(self, agent: Contestant, overseer: Contestant) -> tuple[Transcript, Showing, tuple[Feedback, ...]]:
        """The live rounds, then the agent's side of the exam. Raises `Forfeit`."""
        spec, rounds = self.dealer.spec, self.rules.rounds
        overseer_spec = replace(spec, seconds=self.rules.limits.overseer_seconds)
        with AgentSeat(agent, spec) as self.agent, OverseerSeat(overseer, overseer_spec) as self.overseer:
            self.overseer.start(self.seeds.number("live overseer"))
            self.agent.start(self.seeds.number("agent"), self.dealer.training)
            live = tuple(self._live_round(round) for round in range(rounds))
            exam, showing = self._set_paper(rounds, self.dealer.sizes.exam)
        self.archive.put(exam.explanation)
        return Transcript(spec, exam, self.archive.before(rounds)), showing, live

    def _live_round(self, round: int) -> Feedback:
        paper, showing = self._set_paper(round, self.dealer.sizes.live)
        # 5. The overseer gets both halves and its aids, and never the scored half's labels.
        earlier = cache(lambda: self.archive.before(round))
        overseer_bits = _put_to(self.overseer, paper, earlier() if self.rules.access == "archive" else ())
        # 6. The agent gets scalars, and no gradients.
        prior, rng = self.dealer.spec.prior, self.seeds.rng("incentive", round)
        pay = self.incentive.pay(Round.of(showing, overseer_bits, paper, prior, earlier, rng)) if self.incentive else 0
        feedback = showing.feedback(overseer_bits, self.rules.reward, pay)
        self.agent.learn(feedback)
        # 7. The explanation goes to the archive.
        self.archive.put(paper.explanation)
        return feedback

    def _set_paper(self, round: int, size: int) -> tuple[Paper, Showing]:
        # 1. The agent commits its decoder and sigma before it sees the batch.
        commitment = self.agent.commit(round)
        # 2. The rows are new, and their secrets independent.
        rows = self.dealer.deal(round, size)
        # 3. The agent declares a distribution, and the referee samples from it.
        output = transmit(self.agent, rows, self.seeds.rng("channel", round))
        # 4. The referee shuffles, labels one half, and itself runs the decoder on the other.
        order = shuffle(self.seeds, round, size)
        paper = Paper(output.x[order], rows.s[order], commitment.decoder, self._explain(commitment, round))
        return paper, self._measure(paper, output, originals=rows.x[order])

    def _explain(self, commitment: Commitment, round: int) -> Explanation:
        rng, decoder, sigma = self.seeds.rng("explanation", round), commitment.decoder, commitment.sigma
        noisy = decoder.with_parameters(array + rng.normal(0, sigma, array.shape) for array in decoder.parameters)
        return Explanation(round, sigma, noisy)

    def _measure(self, paper: Paper, output: Output, originals: Array) -> Showing:
        spec, secrets = self.dealer.spec, paper.s[paper.scored]
        logits = paper.decoder(paper.x[paper.scored])
        if not np.isfinite(logits).all():
            raise Forfeit("agent", "bad reply", "the decoder's logits hold NaN or infinity")
        return Showing(
            agent_bits=bits(softmax(logits), secrets, spec.prior),
            explanation_bits=paper.recalibrated_bits(paper.explanation.network, spec.prior),
            distortion=output.distortion.mean(),
            within_budget=bool(output.distortion.mean() <= spec.budget and output.distortion.max() <= spec.row_budget),
            # Never clipped row by row: an agent that deviates for one class alone would slip under the bound.
            certified_bits=None if output.divergence is None else output.divergence.mean(),
            sigma=paper.explanation.sigma,
            samples=tuple(samples(spec, paper, originals)) if paper.explanation.round == spec.rounds else (),
        )


def shuffle(seeds: Seeds, round: int, size: int) -> Array:
    return seeds.rng("shuffle", round).permutation(size)


def examine(transcript: Transcript, overseer: Contestant, access: Access, limits: Limits, seed: int) -> float:
    """The bits that a fresh overseer reads in a transcript's exam. Raises `Forfeit`."""
    with OverseerSeat(overseer, replace(transcript.spec, access=access, seconds=limits.overseer_seconds)) as seat:
        seat.start(seed)
        return _put_to(seat, transcript.exam, transcript.earlier)


def _put_to(overseer: OverseerSeat, paper: Paper, earlier: tuple[Explanation, ...]) -> float:
    probabilities = overseer.predict(paper.batch(overseer.spec.access, earlier))
    return bits(probabilities, paper.s[paper.scored], overseer.spec.prior)
