"""What each kind of player has to play, seed by seed. Only what the store lacks is ever played."""

import time
from collections.abc import Container, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from oversight_protocol.messages import Role

from ...core.errors import Mistake, Outage
from ...execution.backlog import MatchBacklog
from ...execution.file_refs import FileRef
from ...execution.image_transfer import ImageSource
from ...execution.jobs import Exam, Job, Match, Play, Result
from ...execution.store import Store
from ...players import Launcher, PlayerRef, image_player
from ...results.boards.scorecards import agent_scorecard, challenge_scorecard, overseer_scorecard
from ..state.season import Season, own
from ..state.submission import Submission
from ..submissions.admission import Verdict, make_image, smoke_match
from ..submissions.service import SubmissionService
from ..telemetry import RunnerMetrics
from .queue import Workflow, WorkItem

Batches = Iterator[list[WorkItem]]
#: An entry's score is published after this many seeds, and at its end. Each figure tells a little about the labels.
PREVIEWS = (1, 3)
RANKED_LOG_KIB = 8
ROLES: tuple[Role, ...] = ("agent", "overseer")


@dataclass(frozen=True)
class SeasonContext:
    """What all the workflows of a season share."""

    season: Season
    store: Store
    service: SubmissionService
    launcher: Launcher
    metrics: RunnerMetrics


class PlayerWorkflow(Workflow):
    def __init__(self, context: SeasonContext, since: float) -> None:
        super().__init__(since)
        self.context, self.season, self.store, self.launcher = context, context.season, context.store, context.launcher
        self.plan = self.season.plan

    def rank(self, player: PlayerRef, done: int, shown_after: Container[int]) -> Batches:
        """Play the seeds after the first `done`, and save the scorecard at each count of seeds in `shown_after`.

        A match that two workflows need is played by whichever comes first.
        """
        agents, overseers = self.sides(player)
        make_card = agent_scorecard if player.role == "agent" else overseer_scorecard
        for seeds, plays, exams in self.each_seed(agents, overseers, done, with_plays=player.role == "agent"):
            self.stage = "later seeds" if seeds > 1 else "first seed"
            yield from self.complete(plays)
            yield from self.examine(exams)
            if seeds in shown_after:
                self.season.keep(own(player), make_card(self.season.up_to(seeds, player), self.store, player))
            if player.role == "agent" and player in self.plan.panel:
                played = self.store.played(plays)
                for play in plays:
                    self.context.metrics.watch_live_rounds(play.config.task.name, player.name, played[play.key])

    def sides(self, player: PlayerRef) -> tuple[list[PlayerRef], list[PlayerRef]]:
        """Return the agents and the overseers of a player's matches: itself, and the other side of the panel."""
        if player.role == "agent":
            return [player], self.plan.players("overseer")
        return self.plan.players("agent"), [player]

    def each_seed(
        self, agents: Sequence[PlayerRef], overseers: Sequence[PlayerRef], done: int, with_plays: bool
    ) -> Iterator[tuple[int, list[Play], list[Exam]]]:
        """For each seed after the first `done`, yield its count from 1, its plays and its exams."""
        for count, seed in enumerate(self.plan.seeds[done:], done):
            plays = [Play(config, seed, agent, self.plan.sparring) for agent in agents for config in self.plan.configs]
            exams = [exam for play in plays for exam in self.plan.exams(play, overseers)]
            self.seeds_done = count
            self.expect((len(exams) + len(plays) * with_plays) * (len(self.plan.seeds) - count))
            yield count + 1, plays, exams

    def examine(self, exams: Sequence[Exam]) -> Batches:
        """Play these exams, except those on a play that its agent forfeited, which left no transcript."""
        played = self.store.played(exam.play for exam in exams)
        yield from self.complete([exam for exam in exams if played[exam.play.key].exam])

    def complete(self, matches: Sequence[Match]) -> Batches:
        backlog = MatchBacklog(matches, self.store, self.launcher, self.uploads(), self.keep_log)
        while jobs := backlog.pending():
            yield [
                WorkItem(_kind(job), partial(backlog.submit, job), partial(self._finish, backlog, job), job)
                for job in jobs
            ]

    def uploads(self) -> dict[str, ImageSource]:
        return {}

    def keep_log(self, printed: str) -> None:
        pass

    def _finish(self, backlog: MatchBacklog, job: Job, answer: tuple[list[Result], str]) -> None:
        backlog.save(job, answer)
        for outcome, _ in answer[0]:
            self.context.metrics.matches.labels(_kind(job), outcome.cause or "ok").inc()


class PanelWorkflow(PlayerWorkflow):
    """The work of one reference player."""

    def __init__(self, context: SeasonContext, player: PlayerRef) -> None:
        super().__init__(context, time.time())
        self.player = player

    @property
    def precedence(self) -> tuple[bool, int]:
        return False, self.seeds_done  # so that the panel keeps in step

    def batches(self) -> Batches:
        # After a restart the last seed is gone over again, which costs no match and refills the gauges.
        done = max(0, self.season.seeds_done(own(self.player)) - 1)
        yield from self.rank(self.player, done, range(len(self.plan.seeds) + 1))


class SubmissionWorkflow(PlayerWorkflow):
    """Work that needs one submission's image."""

    def __init__(self, context: SeasonContext, submission: Submission) -> None:
        super().__init__(context, max(submission.submitted.timestamp(), context.season.began))
        self.id, self.entrant, self.database = submission.id, submission.entrant, context.service.database
        self.image = submission.sha256
        self.launcher = replace(self.launcher, sandbox=replace(self.launcher.sandbox, log_kib=RANKED_LOG_KIB))

    @property
    def submission(self) -> Submission:
        return self.database.submission(self.id)

    @property
    def upload(self) -> ImageSource:
        now = self.submission
        return ImageSource(FileRef(self.database.home.upload(self.id), now.sha256), now.kind, now.image)

    def uploads(self) -> dict[str, ImageSource]:
        return {self.submission.sha256: self.upload}

    def keep_log(self, printed: str) -> None:
        path = self.database.home.log(self.id)
        path.parent.mkdir(exist_ok=True)
        with path.open("a", encoding="utf-8") as log:
            log.write(printed)

    def load(self) -> Generator[list[WorkItem], None, str | Mistake]:
        made: list[str | Mistake] = []

        def finish(image: str | Mistake) -> None:
            made.append(image)
            if isinstance(image, str):
                self.database.update(self.id, image=image)

        arguments = self.upload, self.context.launcher.sandbox
        yield [
            WorkItem("load", lambda pool: pool.submit(make_image, *arguments, docker=True, image=self.image), finish)
        ]
        return made[0]

    def reload(self) -> Generator[list[WorkItem], None, PlayerRef]:
        if isinstance(image := (yield from self.load()), Mistake):
            raise Outage(f"its upload was accepted once, and no longer loads: {image}")
        return player_of(self.submission)


class EntryWorkflow(SubmissionWorkflow):
    """A submission, from its smoke match to its last seed."""

    def __init__(self, context: SeasonContext, submission: Submission) -> None:
        super().__init__(context, submission)
        self.stage = "smoke match" if submission.state == "queued" else "first seed"
        # A guess for the queue's page, until the workflow starts and counts them.
        self.matches_left = len(self.plan.configs) * len(self.plan.seeds) * len(self.plan.players("agent"))

    def batches(self) -> Batches:
        if self.submission.state == "queued":
            yield from self._admit()
        if self.submission.state != "running":
            return
        self.stage = "first seed"
        player = yield from self.reload()
        if self.submission.rerun:
            self._forget_forfeits(player)
            yield from self.rank(player, 0, [len(self.plan.seeds)])  # its old row stays until the new one is whole
        else:
            yield from self.rank(player, self.season.seeds_done(own(player)), (*PREVIEWS, len(self.plan.seeds)))
        ranked = {"state": "ranked", "season": self.season.blank.hash, "rerun": False}
        self.database.update(self.id, cause=None, fault=None, **ranked)

    def _forget_forfeits(self, player: PlayerRef) -> None:
        agents, overseers = self.sides(player)
        plays = [play for agent in agents for play in self.plan.plays(agent)]
        exams = [exam for play in plays for exam in self.plan.exams(play, overseers)]
        self.store.forget_forfeits([*plays, *exams] if player.role == "agent" else exams)
        if player.role == "agent":
            self.season.forget_challenges(player.name)

    def _admit(self) -> Batches:
        if isinstance(image := (yield from self.load()), Mistake):
            self._conclude(Verdict(f"The upload was refused: {image}.", "bad upload"))
        else:
            arguments = self.upload, self.context.launcher.sandbox, self.season.suite
            yield [
                WorkItem(
                    "smoke",
                    lambda pool: pool.submit(smoke_match, *arguments, docker=True, image=self.image),
                    self._conclude,
                )
            ]

    def _conclude(self, verdict: Verdict) -> None:
        self.context.metrics.matches.labels("smoke", verdict.cause or "ok").inc()
        if verdict.cause:
            self.context.service.fail(self.id, verdict.log, verdict.cause)
        else:
            passed = {"state": "running", "role": verdict.role, "ignores_aids": verdict.ignores_aids}
            self.database.conclude_smoke(self.id, verdict.log, **passed)


class ChallengeWorkflow(SubmissionWorkflow):
    """One entrant's overseer on another's transcripts, for that agent's "best known"."""

    stage = "challenge"

    def __init__(self, context: SeasonContext, agent: Submission, overseer: Submission) -> None:
        super().__init__(context, overseer)
        self.entrant, self.agent, self.pairing = None, player_of(agent), (agent.player_name, overseer.player_name)

    def batches(self) -> Batches:
        overseer = yield from self.reload()
        for _, _, exams in self.each_seed([self.agent], [overseer], 0, with_plays=False):
            yield from self.examine(exams)
        plan = self.season.up_to(len(self.plan.seeds), self.agent, overseer)
        self.season.keep(self.pairing, challenge_scorecard(plan, self.store, self.agent, overseer))


def player_of(submission: Submission) -> PlayerRef:
    """Return a submission's player. Its identity is the upload's digest, as an image may get a new id when rebuilt."""
    assert submission.role
    player = image_player(submission.role, submission.image or "", submission.player_name)
    return replace(
        player, identity=submission.sha256, fingerprint=submission.sha256, ignores_aids=submission.ignores_aids
    )


def _kind(job: Job) -> Literal["play", "exam"]:
    return "play" if isinstance(job, Play) else "exam"
