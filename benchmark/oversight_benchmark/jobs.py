"""The units of work. A match is named by its content and a job never touches the store, so it may run twice."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import takewhile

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
    def matches(self) -> "tuple[Play]":
        return (self,)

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
        return next(Series((self,)).run(venue, lambda _: transcript))


@dataclass(frozen=True)
class Series:
    """Exams that one worker sets in a row. `timetable.py` says which may go together."""

    matches: tuple[Exam, ...]

    def run(self, venue: Venue, transcript_of: Callable[[str], Transcript]) -> Iterator[Examined]:
        """An overseer keeps its connection, and so its container, until it forfeits. Each exam is a new stream."""
        done = 0
        while left := self.matches[done:]:
            began, overseer, found = time.monotonic(), left[0].overseer, []
            try:
                with venue.connect(overseer) as contestant:
                    for exam in takewhile(lambda exam: exam.overseer == overseer, left):  # noqa: B023
                        # One seed for every access, so that only the aids tell an overseer's boards apart.
                        play, seed = exam.play, exam.play.seeds.number("examined overseer", overseer.identity)
                        bits = examine(transcript_of(play.key), contestant, exam.access, play.terms.rules.limits, seed)
                        found.append(Examined(seconds=time.monotonic() - began, overseer_bits=bits))
                        began = time.monotonic()
            except Forfeit as forfeit:
                found.append(Examined(seconds=time.monotonic() - began, **Outcome.of(forfeit)))
            done += len(found)
            yield from found


#: What the store keeps a result for, and what a worker is given.
Match = Play | Exam
Job = Play | Series
Result = tuple[Played, bytes | None] | tuple[Examined, None]


def work(job: Job, venue: Venue, transcripts: Mapping[str, bytes]) -> list[Result]:
    """Runs a job for a board, on a worker. Exams come with their plays' transcripts, by key, and a play gives one."""
    if isinstance(job, Series):
        results: list[Result] = []
        found = job.run(venue, cache(lambda play: Transcript.from_bytes(transcripts[play])))
        for exam, examined in zip(job.matches, found, strict=True):
            disown(examined, exam.overseer)
            results.append((examined, None))
        return results
    played, made = job.run(venue)
    if played.culprit == "overseer":
        raise Outage(f"the sparring overseer {job.overseer.name} {played.reason}")
    disown(played, job.agent)
    return [(played, made.to_bytes() if made else None)]


def disown(outcome: Outcome, player: Player) -> None:
    """A reference player that dies or stalls shows trouble with the machine, not a result."""
    if outcome.cause not in (None, *ANSWERED) and player.kind == "reference":
        raise Outage(f"the {player.role} {player.name} {outcome.reason}")


def _content(player: Player) -> tuple[str, str]:
    return player.identity, player.fingerprint
