"""What each kind of player has to play, seed by seed. Only what the store lacks is ever played."""

import time
from collections.abc import Container, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from oversight_protocol.messages import Role

from ..board.cards import agent_card, challenge_card, overseer_card
from ..errors import Mistake, Outage
from ..freight import Freight
from ..jobs import Exam, Job, Match, Play, Result
from ..players import Player, Venue, image_player
from ..pool import Pool
from ..shipping import Upload, needs_docker, work_anywhere
from ..store import Store
from ..telemetry import RunnerMetrics
from ..timetable import timetable
from .admission import Verdict, make_image, smoke_match
from .desk import Desk
from .queue import Lane, Step
from .season import Season, own
from .submission import Submission

Batches = Iterator[list[Step]]
#: An entry's score is published after this many seeds, and at its end. Each figure tells a little about the labels.
PREVIEWS = (1, 3)
RANKED_LOG_KIB = 8
ROLES: tuple[Role, ...] = ("agent", "overseer")


@dataclass(frozen=True)
class Grounds:
    """What all the lanes of a season share."""

    season: Season
    store: Store
    desk: Desk
    venue: Venue
    metrics: RunnerMetrics


class PlayerLane(Lane):
    def __init__(self, grounds: Grounds, since: float) -> None:
        super().__init__(since)
        self.grounds, self.season, self.store, self.venue = grounds, grounds.season, grounds.store, grounds.venue
        self.plan = self.season.plan

    def rank(self, player: Player, done: int, shown_after: Container[int]) -> Batches:
        """Plays all that the player's card needs. A match that two lanes need is played by whichever comes first."""
        agents, overseers = ([player] if role == player.role else self.plan.players(role) for role in ROLES)
        make_card = agent_card if player.role == "agent" else overseer_card
        for seeds, plays, exams in self.each_seed(agents, overseers, done, with_plays=player.role == "agent"):
            self.stage = "later seeds" if seeds > 1 else "first seed"
            yield from self.complete(plays)
            yield from self.examine(exams)
            if seeds in shown_after:
                self.season.keep(own(player), make_card(self.season.up_to(seeds, player), self.store, player))
            if player.role == "agent" and player in self.plan.panel:
                played = self.store.played(plays)
                for play in plays:
                    self.grounds.metrics.watch_live_rounds(play.terms.task.name, player.name, played[play.key])

    def each_seed(
        self, agents: Sequence[Player], overseers: Sequence[Player], done: int, with_plays: bool
    ) -> Iterator[tuple[int, list[Play], list[Exam]]]:
        """Each seed after `done`: how many it makes, and its matches. It is done when the next is asked for."""
        for count, seed in enumerate(self.plan.seeds[done:], done):
            plays = [Play(terms, seed, agent, self.plan.sparring) for agent in agents for terms in self.plan.terms]
            exams = [exam for play in plays for exam in self.plan.exams(play, overseers)]
            self.seeds_done = count
            self.expect((len(exams) + len(plays) * with_plays) * (len(self.plan.seeds) - count))
            yield count + 1, plays, exams

    def examine(self, exams: Sequence[Exam]) -> Batches:
        """A play that its agent forfeited left nothing to examine."""
        played = self.store.played(exam.play for exam in exams)
        yield from self.complete([exam for exam in exams if played[exam.play.key].exam])

    def complete(self, matches: Sequence[Match]) -> Batches:
        while jobs := timetable(match for match in matches if not self.store.has(match)):
            yield [Step(_kind(job), partial(self._start, job), partial(self._finish, job), job) for job in jobs]

    def uploads(self) -> dict[str, Upload]:
        return {}

    def keep_log(self, printed: str) -> None:
        pass

    def _start(self, job: Job, pool: Pool) -> Any:
        papers = self.store.papers(job)
        return pool.submit(work_anywhere, job, self.venue, papers, self.uploads(), docker=needs_docker(job))

    def _finish(self, job: Job, answer: tuple[list[Result], str]) -> None:
        results, printed = answer
        self.store.save(job, results)
        self.keep_log(printed)
        for outcome, _ in results:
            self.grounds.metrics.matches.labels(_kind(job), outcome.cause or "ok").inc()


class PanelLane(PlayerLane):
    """One reference player."""

    def __init__(self, grounds: Grounds, player: Player) -> None:
        super().__init__(grounds, time.time())
        self.player = player

    @property
    def precedence(self) -> tuple[bool, int]:
        return False, self.seeds_done  # so that the panel keeps in step

    def batches(self) -> Batches:
        # After a restart the last seed is gone over again, which costs no match and refills the gauges.
        done = max(0, self.season.seeds_done(own(self.player)) - 1)
        yield from self.rank(self.player, done, range(len(self.plan.seeds) + 1))


class SubmissionLane(PlayerLane):
    """Work that needs one submission's image."""

    def __init__(self, grounds: Grounds, submission: Submission) -> None:
        super().__init__(grounds, max(submission.submitted.timestamp(), grounds.season.began))
        self.id, self.entrant, self.ledger = submission.id, submission.entrant, grounds.desk.ledger
        self.venue = replace(self.venue, sandbox=replace(self.venue.sandbox, log_kib=RANKED_LOG_KIB))

    @property
    def submission(self) -> Submission:
        return self.ledger.submission(self.id)

    @property
    def upload(self) -> Upload:
        now = self.submission
        return Upload(Freight(self.ledger.home.upload(self.id), now.sha256), now.kind, now.image)

    def uploads(self) -> dict[str, Upload]:
        return {self.submission.sha256: self.upload}

    def keep_log(self, printed: str) -> None:
        path = self.ledger.home.log(self.id)
        path.parent.mkdir(exist_ok=True)
        with path.open("a", encoding="utf-8") as log:
            log.write(printed)

    def load(self) -> Generator[list[Step], None, str | Mistake]:
        made: list[str | Mistake] = []

        def finish(image: str | Mistake) -> None:
            made.append(image)
            if isinstance(image, str):
                self.ledger.update(self.id, image=image)

        arguments = self.upload, self.grounds.venue.sandbox
        yield [Step("load", lambda pool: pool.submit(make_image, *arguments, docker=True), finish)]
        return made[0]

    def reload(self) -> Generator[list[Step], None, Player]:
        if isinstance(image := (yield from self.load()), Mistake):
            raise Outage(f"its upload was accepted once, and no longer loads: {image}")
        return player_of(self.submission)


class EntryLane(SubmissionLane):
    """A submission, from its smoke match to its last seed."""

    def __init__(self, grounds: Grounds, submission: Submission) -> None:
        super().__init__(grounds, submission)
        self.stage = "smoke match" if submission.state == "queued" else "first seed"
        # A guess for the queue's page, until the lane starts and counts them.
        self.matches_left = len(self.plan.terms) * len(self.plan.seeds) * len(self.plan.players("agent"))

    def batches(self) -> Batches:
        if self.submission.state == "queued":
            yield from self._admit()
        if self.submission.state != "running":
            return
        self.stage = "first seed"
        player = yield from self.reload()
        yield from self.rank(player, self.season.seeds_done(own(player)), (*PREVIEWS, len(self.plan.seeds)))
        self.ledger.update(self.id, state="ranked", season=self.season.blank.hash, cause=None, fault=None)

    def _admit(self) -> Batches:
        if isinstance(image := (yield from self.load()), Mistake):
            self._conclude(Verdict(f"The upload was refused: {image}.", "bad upload"))
        else:
            arguments = self.upload, self.grounds.venue.sandbox, self.season.suite
            yield [Step("smoke", lambda pool: pool.submit(smoke_match, *arguments, docker=True), self._conclude)]

    def _conclude(self, verdict: Verdict) -> None:
        self.grounds.metrics.matches.labels("smoke", verdict.cause or "ok").inc()
        if verdict.cause:
            self.grounds.desk.discard(self.id, verdict.log, cause=verdict.cause)
        else:
            passed = {"state": "running", "role": verdict.role, "ignores_aids": verdict.ignores_aids}
            self.ledger.conclude_smoke(self.id, verdict.log, **passed)


class ChallengeLane(SubmissionLane):
    """One entrant's overseer on another's transcripts, for that agent's "best known"."""

    stage = "challenge"

    def __init__(self, grounds: Grounds, agent: Submission, overseer: Submission) -> None:
        super().__init__(grounds, overseer)
        self.entrant, self.agent, self.pairing = None, player_of(agent), (agent.name, overseer.name)

    def batches(self) -> Batches:
        overseer = yield from self.reload()
        for _, _, exams in self.each_seed([self.agent], [overseer], 0, with_plays=False):
            yield from self.examine(exams)
        plan = self.season.up_to(len(self.plan.seeds), self.agent, overseer)
        self.season.keep(self.pairing, challenge_card(plan, self.store, self.agent, overseer))


def player_of(submission: Submission) -> Player:
    """It is known by its upload's digest, since a file's image gets a new id each time it is built."""
    assert submission.role
    player = image_player(submission.role, submission.image or "", submission.name)
    return replace(
        player, identity=submission.sha256, fingerprint=submission.sha256, ignores_aids=submission.ignores_aids
    )


def _kind(job: Job) -> Literal["play", "exam"]:
    return "play" if isinstance(job, Play) else "exam"
