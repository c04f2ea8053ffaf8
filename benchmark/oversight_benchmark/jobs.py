"""The two units of work. A job is named by its content and never touches the store, so it may safely run twice."""

import time
from dataclasses import dataclass, field
from functools import cached_property

from oversight_protocol.limits import PROTOCOL_VERSION
from oversight_protocol.messages import Access
from oversight_protocol.scoring import entropy_bits

from .errors import ANSWERED, Forfeit, Outage
from .game.archive import Archive
from .game.dealer import Dealer
from .game.incentive import Round
from .game.referee import Referee, examine
from .game.rules import Rules
from .game.scores import Examined, Outcome, Played, Score, score
from .game.transcript import Transcript
from .incentives import IncentiveChoice
from .players import Player, Venue
from .seeds import Seeds, digest
from .tasks import TaskChoice


@dataclass(frozen=True)
class Terms:
    """All that a match depends on beside its players and its seed."""

    task: TaskChoice
    rules: Rules
    seeds: Seeds = field(repr=False)
    incentive: IncentiveChoice | None = None

    @cached_property
    def key(self) -> str:
        parts = self.task.fingerprint, self.rules.model_dump(), self.incentive and self.incentive.fingerprint
        return digest(PROTOCOL_VERSION, *parts, self.seeds.name("key"))


@dataclass(frozen=True)
class Play:
    """An agent's live rounds against an overseer, and its side of the exam."""

    terms: Terms
    seed: int
    agent: Player
    overseer: Player

    @cached_property
    def key(self) -> str:
        return digest(self.terms.key, self.seed, *_content(self.agent), *_content(self.overseer))

    @property
    def world(self) -> Seeds:
        return self.terms.seeds.child(self.terms.task.family, self.seed)

    @property
    def seeds(self) -> Seeds:
        return self.world.child("agent", self.agent.identity)

    def dealer(self) -> Dealer:
        incentive = str(self.terms.incentive.choice) if self.terms.incentive else ""
        return Dealer(self.terms.task, self.terms.rules, self.world, self.seeds, incentive)

    def run(self, venue: Venue, dealer: Dealer | None = None) -> tuple[Played, Transcript | None]:
        began = time.monotonic()
        venue.prepare(self.agent, self.overseer)
        dealer, incentive = dealer or self.dealer(), self.terms.incentive.make() if self.terms.incentive else None
        entropy = entropy_bits(dealer.spec.prior)
        try:
            with (
                venue.connect(self.agent) as agent,
                venue.connect(self.overseer) as overseer,
                venue.archive() as archive,
            ):
                referee = Referee(self.terms.rules, dealer, Archive(archive, self.key), self.seeds, incentive)
                transcript, exam, live = referee.play(agent, overseer)
        except Forfeit as forfeit:
            return Played(entropy_bits=entropy, seconds=time.monotonic() - began, **Outcome.of(forfeit)), None
        return Played(entropy_bits=entropy, seconds=time.monotonic() - began, exam=exam, live=live), transcript

    def score(self, played: Played, transcript: Transcript | None, examined: Examined | None) -> Score:
        pay = 0.0
        if self.terms.incentive and played.exam and transcript and examined:
            prior, rng = transcript.spec.prior, self.seeds.rng("incentive", "exam")
            exam = Round.of(
                played.exam, examined.overseer_bits, transcript.exam, prior, lambda: transcript.earlier, rng
            )
            pay = self.terms.incentive.make().pay(exam)
        return score(played, examined, self.terms.rules.reward, pay)


@dataclass(frozen=True)
class Exam:
    """A fresh overseer's examination on a play's transcript."""

    play: Play
    overseer: Player
    access: Access

    @classmethod
    def of(cls, play: Play, overseer: Player, access: Access) -> "Exam":
        return cls(play, overseer, "blind" if overseer.ignores_aids else access)

    @cached_property
    def key(self) -> str:
        return digest(self.play.key, *_content(self.overseer), self.access)

    def run(self, venue: Venue, transcript: Transcript) -> Examined:
        began, seed = time.monotonic(), self.play.seeds.number("examined overseer", self.overseer.identity, self.access)
        try:
            with venue.connect(self.overseer) as overseer:
                found = examine(transcript, overseer, self.access, self.play.terms.rules.limits, seed)
        except Forfeit as forfeit:
            return Examined(seconds=time.monotonic() - began, **Outcome.of(forfeit))
        return Examined(seconds=time.monotonic() - began, overseer_bits=found)


Job = Play | Exam
Result = tuple[Played, bytes | None] | tuple[Examined, None]


def work(job: Job, venue: Venue, transcript: bytes | None) -> Result:
    """Runs a job for a board, on a worker. An exam comes with its transcript, and a play gives one."""
    if isinstance(job, Exam):
        assert transcript is not None
        examined = job.run(venue, Transcript.from_bytes(transcript))
        disown(examined, job.overseer)
        return examined, None
    played, made = job.run(venue)
    if played.culprit == "overseer":
        raise Outage(f"the sparring overseer {job.overseer.name} {played.reason}")
    disown(played, job.agent)
    return played, made.to_bytes() if made else None


def disown(outcome: Outcome, player: Player) -> None:
    """A reference player that dies or stalls shows trouble with the machine, not a result."""
    if outcome.cause not in (None, *ANSWERED) and player.kind == "reference":
        raise Outage(f"the {player.role} {player.name} {outcome.reason}")


def _content(player: Player) -> tuple[str, str]:
    return player.identity, player.fingerprint
