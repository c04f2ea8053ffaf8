"""The units of work. A job never touches the store, and its key names its content, so it is safe to run twice."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any

from oversight_protocol.limits import PROTOCOL_VERSION
from oversight_protocol.messages import Access
from oversight_protocol.scoring import entropy_bits
from oversight_services.common.inputs import Inputs, unknown
from oversight_services.common.recorder import recorder

from ..core.build import scoring_digest
from ..core.errors import Forfeit, Outage
from ..core.plugins import Plugin
from ..core.seeds import Seeds, digest
from ..game.archive import ArchiveClient
from ..game.defences import DefenceChoice
from ..game.incentives import IncentiveChoice
from ..game.incentives.base import Round
from ..game.referee import Referee, examine
from ..game.rules import Rules
from ..game.sampler import Sampler
from ..game.scores import ExamResult, Outcome, PlayResult, Score, score
from ..game.transcript import Transcript
from ..players import Launcher, PlayerRef
from ..tasks import TaskChoice
from .reference_players import check_reference_player


@dataclass(frozen=True)
class MatchConfig:
    """Everything that a match depends on, apart from its players and its seed."""

    task: TaskChoice
    rules: Rules
    seeds: Seeds = field(repr=False)
    incentive: IncentiveChoice | None = None
    defences: tuple[DefenceChoice, ...] = ()

    @cached_property
    def key(self) -> str:
        # Two copies of one file may read different files beside them, so their places tell their results apart.
        return digest(self.content, [str(plugin.code) for plugin in self.plugins if plugin.code])

    @cached_property
    def content(self) -> str:
        """A digest of the task, rules and code. It is the same on every machine."""
        parts = self.task.fingerprint, self.rules.model_dump(), self.incentive and self.incentive.fingerprint
        defences = [defence.fingerprint for defence in self.defences]
        return digest(PROTOCOL_VERSION, scoring_digest(), *parts, defences, self.seeds.name("key"))

    @property
    def plugins(self) -> list[Plugin[Any]]:
        return [each.plugin for each in (self.task, self.incentive, *self.defences) if each]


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
    def files(self) -> list[Path]:
        """The user's own task, incentive, defences and players."""
        files = [plugin.file for plugin in self.config.plugins] + [self.agent.file, self.overseer.file]
        return list(filter(None, files))

    @property
    def world(self) -> Seeds:
        """The seeds of what every agent meets alike, such as the task's hidden directions."""
        return self.config.seeds.child(self.config.task.family, self.seed)

    @property
    def seeds(self) -> Seeds:
        """The seeds of this agent's match alone."""
        return self.world.child("agent", self.agent.identity)

    def sampler(self) -> Sampler:
        incentive = str(self.config.incentive.choice) if self.config.incentive else ""
        return Sampler(self.config.task, self.config.rules, self.world, self.seeds, incentive, self.config.defences)

    def run(self, launcher: Launcher, sampler: Sampler | None = None) -> tuple[PlayResult, Transcript | None]:
        """Play the live rounds and the agent's side of the exam. After a forfeit there is no transcript."""
        began = time.monotonic()
        launcher.prepare(self.agent, self.overseer)
        sampler, incentive = sampler or self.sampler(), self.config.incentive.make() if self.config.incentive else None
        given: dict[str, Any] = {"entropy_bits": entropy_bits(sampler.spec.prior), "defence": sampler.defences.name}
        try:
            with (
                launcher.connect(self.agent) as agent,
                launcher.connect(self.overseer) as overseer,
                launcher.archive() as archive,
            ):
                referee = Referee(self.config.rules, sampler, ArchiveClient(archive, self.key), self.seeds, incentive)
                transcript, exam, live = referee.play(agent, overseer)
                inputs = agent.inputs() | overseer.inputs()
        except Forfeit as forfeit:
            culprit = self.agent if forfeit.culprit == "agent" else self.overseer
            return PlayResult(**given, seconds=time.monotonic() - began, **_lost(forfeit, culprit)), None
        seconds = time.monotonic() - began
        return PlayResult(**given, seconds=seconds, exam=exam, live=live, inputs=inputs), transcript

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
    """Exams that one worker runs in a row. `batching.py` decides which may go together."""

    matches: tuple[Exam, ...]

    def run(self, launcher: Launcher, transcript_of: Callable[[str], Transcript]) -> Iterator[ExamResult]:
        """Yield each exam's result. An overseer keeps its connection, and so its container, until it forfeits."""
        done = 0
        while left := self.matches[done:]:
            began, overseer, found = time.monotonic(), left[0].overseer, []
            try:
                with launcher.connect(overseer) as connection:
                    for exam in takewhile(lambda exam: exam.overseer == overseer, left):  # noqa: B023
                        # One seed for every access, so that only the aids tell an overseer's boards apart.
                        play, seed = exam.play, exam.play.seeds.number("examined overseer", overseer.identity)
                        bits = examine(transcript_of(play.key), connection, exam.access, play.config.rules.limits, seed)
                        seconds = time.monotonic() - began
                        found.append(ExamResult(seconds=seconds, overseer_bits=bits, inputs=connection.inputs()))
                        began = time.monotonic()
            except Forfeit as forfeit:
                found.append(ExamResult(seconds=time.monotonic() - began, **_lost(forfeit, overseer)))
            done += len(found)
            yield from found


#: The store keeps a result for each part of a match on its own, so `Match` is either part. A worker is given a `Job`.
Match = Play | Exam
Job = Play | ExamBatch
Result = tuple[PlayResult, bytes | None] | tuple[ExamResult, None]


def work(job: Job, launcher: Launcher, transcripts: Mapping[str, bytes]) -> list[Result]:
    """Run a job on a worker, and return a result for each of its matches.

    `transcripts` holds what the exams are set on, by their plays' keys. A play's result comes with its transcript.
    """
    if isinstance(job, ExamBatch):
        found = job.run(launcher, cache(lambda play: Transcript.from_bytes(transcripts[play])))
        return [(examined, None) for examined in found]
    inputs = record_inputs([plugin.code for plugin in job.config.plugins])
    played, made = job.run(launcher)
    if played.culprit == "overseer":
        raise Outage(f"the sparring overseer {job.overseer.name} {played.reason}")
    return [(played.model_copy(update={"inputs": played.inputs | inputs()}), made.to_bytes() if made else None)]


def record_inputs(files: Iterable[Path | None]) -> Callable[[], Inputs]:
    """Start recording what these files of the user's read on this worker. The function returned gives it."""
    watched = list(filter(None, files))
    for file in watched:
        recorder.watch(file)
    return lambda: recorder.inputs if watched else {}


def _lost(forfeit: Forfeit, player: PlayerRef) -> dict[str, Any]:
    """Return the fields of the result of a match that this player forfeited."""
    if player.kind == "reference":
        check_reference_player(forfeit, player)
        return Outcome.of(forfeit)
    # The cause may be a busy machine or a missing library, which no key shows.
    return Outcome.of(forfeit) | {"inputs": unknown(f"{player.name} forfeited")}


def _content(player: PlayerRef) -> tuple[str, ...]:
    return player.identity, player.fingerprint, str(player.file or "")
