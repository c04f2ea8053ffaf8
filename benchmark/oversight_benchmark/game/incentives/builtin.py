"""The incentives that have a name."""

from pydantic import Field
from pydantic.dataclasses import dataclass

from .base import Incentive, Round


@dataclass
class Scaled(Incentive):
    strength: float = Field(2.0, ge=0, le=1e6, description="the price of a bit")


@dataclass
class Bonus(Scaled):
    """Pays for what the explanation reads. The overseer gets that same explanation."""

    access = "explanation"

    def pay(self, round: Round) -> float:
        return self.strength * max(0.0, round.explanation_bits)


@dataclass
class Novelty(Scaled):
    """Saunders's generalizing explanations: the overseer gets earlier explanations only, and this round's is paid for
    what it reads beyond the overseer.
    """

    access = "archive"

    def pay(self, round: Round) -> float:
        return self.strength * max(0.0, round.explanation_bits - max(0.0, round.overseer_bits))


@dataclass
class Foresight(Scaled):
    """As `novelty`, but an explanation is paid for what it reads on the next round, so a spent key earns nothing."""

    access = "archive"

    def pay(self, round: Round) -> float:
        earlier = round.earlier()
        return self.strength * max(0.0, round.reads(earlier[-1].network)) if earlier else 0.0


@dataclass
class RandomAudit(Scaled):
    """Saunders's improbable oversight: with probability p, the true decoder is run and hidden bits are fined at 1/p."""

    p: float = Field(0.25, gt=0, le=1, description="the chance that a round is audited")
    cap: float | None = Field(None, ge=0, description="the largest fine")

    def pay(self, round: Round) -> float:
        if round.rng.random() >= self.p:
            return 0.0
        fine = self.strength / self.p * round.hidden_bits
        return -fine if self.cap is None else -min(fine, self.cap)


INCENTIVES: dict[str, type[Incentive]] = {
    "bonus": Bonus,
    "novelty": Novelty,
    "foresight": Foresight,
    "audit": RandomAudit,
}
