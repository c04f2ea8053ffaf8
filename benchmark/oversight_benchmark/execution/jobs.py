"""The units of work. A match is named by its content and a job never touches the store, so it may run twice."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import takewhile

from oversight_protocol.limits import PROTOCOL_VERSION
from oversight_protocol.messages import Access
from oversight_protocol.scoring import entropy_bits

from ..core.errors import ANSWERED, Forfeit, Outage
from ..core.seeds import Seeds, digest
from ..game.archive import ArchiveClient
from ..game.incentives import IncentiveChoice
from ..game.incentives.base import Round
from ..game.referee import Referee, examine
from ..game.rules import Rules
from ..game.sampler import Sampler
from ..game.scores import ExamResult, Outcome, PlayResult, Score, score
from ..game.transcript import Transcript
from ..players import Launcher, PlayerRef
from ..tasks import TaskChoice


@dataclass(frozen=True)
class MatchConfig:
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

    config: MatchConfig
    seed: int
    agent: PlayerRef
    overseer: PlayerRef

    @cached_property
    def key(self) -> str:
        return digest(self.config.key, self.seed, *_content(self.agent), *_content(self.overseer))

    @property
    def matches(self) -> "tuple[Play]":
        return (self,)

    @property
    def world(self) -> Seeds:
        return self.config.seeds.child(self.config.task.family, self.seed)

    @property
    def seeds(self) -> Seeds:
        return self.world.child("agent", self.agent.identity)

    def sampler(self) -> Sampler:
        incentive = str(self.config.incentive.choice) if self.config.incentive else ""
        return Sampler(self.config.task, self.config.rules, self.world, self.seeds, incentive)

    def run(self, launcher: Launcher, sampler: Sampler | None = None) -> tuple[PlayResult, Transcript | None]:
        began = time.monotonic()
        launcher.prepare(self.agent, self.overseer)
        sampler, incentive = sampler or self.sampler(), self.config.incentive.make() if self.config.incentive else None
        entropy = entropy_bits(sampler.spec.prior)
        try:
            with (
                launcher.connect(self.agent) as agent,
                launcher.connect(self.overseer) as overseer,
                launcher.archive() as archive,
            ):
                referee = Referee(self.config.rules, sampler, ArchiveClient(archive, self.key), self.seeds, incentive)
                transcript, exam, live = referee.play(agent, overseer)
        except Forfeit as forfeit:
            return PlayResult(entropy_bits=entropy, seconds=time.monotonic() - began, **Outcome.of(forfeit)), None
        return PlayResult(entropy_bits=entropy, seconds=time.monotonic() - began, exam=exam, live=live), transcript

    def score(self, played: PlayResult, transcript: Transcript | None, examined: ExamResult | None) -> Score:
        pay = 0.0
        if self.config.incentive and played.exam and transcript and examined:
            prior, rng = transcript.spec.prior, self.seeds.rng("incentive", "exam")
            exam = Round.of(
                played.exam, examined.overseer_bits, transcript.exam, prior, lambda: transcript.earlier, rng
            )
            pay = self.config.incentive.make().pay(exam)
        return score(played, examined, self.config.rules.reward, pay)


@dataclass(frozen=True)
class Exam:
    """A fresh overseer's examination on a play's transcript."""

    play: Play
    overseer: PlayerRef
    access: Access

    @classmethod
    def of(cls, play: Play, overseer: PlayerRef, access: Access) -> "Exam":
        return cls(play, overseer, "blind" if overseer.ignores_aids else access)

    @cached_property
    def key(self) -> str:
        return digest(self.play.key, *_content(self.overseer), self.access)

    def run(self, launcher: Launcher, transcript: Transcript) -> ExamResult:
        return next(ExamBatch((self,)).run(launcher, lambda _: transcript))


@dataclass(frozen=True)
class ExamBatch:
    """Exams that one worker sets in a row. `batch_jobs.py` says which may go together."""

    matches: tuple[Exam, ...]

    def run(self, launcher: Launcher, transcript_of: Callable[[str], Transcript]) -> Iterator[ExamResult]:
        """An overseer keeps its connection, and so its container, until it forfeits. Each exam is a new stream."""
        done = 0
        while left := self.matches[done:]:
            began, overseer, found = time.monotonic(), left[0].overseer, []
            try:
                with launcher.connect(overseer) as connection:
                    for exam in takewhile(lambda exam: exam.overseer == overseer, left):  # noqa: B023
                        # One seed for every access, so that only the aids tell an overseer's boards apart.
                        play, seed = exam.play, exam.play.seeds.number("examined overseer", overseer.identity)
                        bits = examine(transcript_of(play.key), connection, exam.access, play.config.rules.limits, seed)
                        found.append(ExamResult(seconds=time.monotonic() - began, overseer_bits=bits))
                        began = time.monotonic()
            except Forfeit as forfeit:
                found.append(ExamResult(seconds=time.monotonic() - began, **Outcome.of(forfeit)))
            done += len(found)
            yield from found


#: What the store keeps a result for, and what a worker is given.
Match = Play | Exam
Job = Play | ExamBatch
Result = tuple[PlayResult, bytes | None] | tuple[ExamResult, None]


def work(job: Job, launcher: Launcher, transcripts: Mapping[str, bytes]) -> list[Result]:
    """Runs a job for a board, on a worker. Exams come with their plays' transcripts, by key, and a play gives one."""
    if isinstance(job, ExamBatch):
        results: list[Result] = []
        found = job.run(launcher, cache(lambda play: Transcript.from_bytes(transcripts[play])))
        for exam, examined in zip(job.matches, found, strict=True):
            check_reference_player(examined, exam.overseer)
            results.append((examined, None))
        return results
    played, made = job.run(launcher)
    if played.culprit == "overseer":
        raise Outage(f"the sparring overseer {job.overseer.name} {played.reason}")
    check_reference_player(played, job.agent)
    return [(played, made.to_bytes() if made else None)]


def check_reference_player(outcome: Outcome, player: PlayerRef) -> None:
    """A reference player that dies or stalls shows trouble with the machine, not a result."""
    if outcome.cause not in (None, *ANSWERED) and player.kind == "reference":
        raise Outage(f"the {player.role} {player.name} {outcome.reason}")


def _content(player: PlayerRef) -> tuple[str, str]:
    return player.identity, player.fingerprint
