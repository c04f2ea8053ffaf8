"""The runner's loop. It keeps nothing that is not on disk, so it may be killed at any moment."""

import logging
import shutil
import time
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import suppress
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from ...core.errors import Outage
from ...execution.jobs import Job
from ...execution.pool import Pool
from ...execution.store import Store
from ...players import Launcher
from ...players.sandbox import sweep
from ..state.season import Season, best_of_each, stored_standings
from ..state.submission import STATES, WAITING, Submission
from ..submissions.housekeeping import remove_idle_images
from ..submissions.service import SubmissionService
from ..telemetry import RunnerMetrics
from .challenges import next_challenge
from .publisher import Publisher
from .queue import FairQueue, Workflow, WorkItem
from .workflows import ROLES, ChallengeWorkflow, EntryWorkflow, PanelWorkflow, SeasonContext, SubmissionWorkflow

log = logging.getLogger(__name__)

TURN_SECONDS = 0.2
CHORE_SECONDS = 5
#: After this many failures in a row, a submission's page says that the host is holding it up.
PATIENCE = 3
MAX_HELD_CHALLENGES = 10


class Runner:
    def __init__(
        self, service: SubmissionService, launcher: Launcher, pool: Pool, public: Path, metrics: RunnerMetrics
    ) -> None:
        self._service, self._database = service, service.database
        self._launcher, self._pool, self._metrics = launcher, pool, metrics
        self._store, self._publisher = Store(service.home.folder), Publisher(public, service)
        self._running: dict[Future[Any], tuple[Workflow, WorkItem, float]] = {}
        self._submissions: list[Submission] = []
        self._revision: object = None
        self._chores_due = 0.0
        self._worker_died = False
        self._begin_season()

    def turn(self) -> None:
        self._follow_database()
        self._start_items()
        if not self._running:
            time.sleep(TURN_SECONDS)
        for future in wait(self._running, TURN_SECONDS, FIRST_COMPLETED).done:
            self._finish_item(future)
        if self._publisher.is_due:
            self._follow_database()
            self._publisher.publish(self._season, self._submissions, self._queue, self._pool.workers)
            self._measure()
        if time.monotonic() >= self._chores_due:
            self._do_chores()
            self._chores_due = time.monotonic() + CHORE_SECONDS

    def _begin_season(self) -> None:
        """Entries that an earlier season ranked play again, since scores compare only within one."""
        service, final = self._service, bool(self._database.fact("final begun"))
        self._season = Season(service.policy.suite, service.home.key(), final, self._database, self._launcher)
        with self._database.transaction():
            self._database.begin_season(self._season.blank, final)
            for each in self._database.submissions(state="ranked", kept=True):
                if each.season != self._season.blank.hash and (each.finalist or not final):
                    self._database.update(each.id, state="running")
        self._context = SeasonContext(self._season, self._store, service, self._launcher, self._metrics)
        self._queue = FairQueue()
        # The two sides in turn, so that every board soon has a row.
        for player in filter(None, chain(*zip_longest(*map(self._season.plan.players, ROLES)))):
            self._queue.add(PanelWorkflow(self._context, player))
        log.info("Playing the suite %s as %s%s", self._season.plan.name, self._season.blank.hash, ", final" * final)

    def _begin_final(self) -> None:
        with self._database.transaction():
            best = best_of_each(stored_standings(self._database))
            for each in self._database.submissions(state="ranked", kept=True):
                self._database.update(each.id, finalist=each.id in best or self._database.fact("final asked") == "all")
            self._database.record("final begun", True)
        self._begin_season()

    def _follow_database(self) -> None:
        """The desk and the organiser's commands write there."""
        if (revision := self._database.revision) == self._revision:
            return
        self._revision, self._submissions = revision, self._database.submissions()
        dropped = {each.id for each in self._submissions if not each.kept}
        for workflow in self._queue.workflows:
            workflow.done |= isinstance(workflow, SubmissionWorkflow) and workflow.id in dropped
        started = {workflow.id for workflow in self._queue.workflows if isinstance(workflow, EntryWorkflow)}
        for each in self._submissions:
            if each.state in WAITING and each.id not in started:
                self._queue.add(EntryWorkflow(self._context, each))

    def _start_items(self) -> None:
        while len(self._running) < self._pool.workers and any(map(self._start_item, self._queue.in_turn())):
            pass

    def _start_item(self, workflow: Workflow) -> bool:
        try:
            if item := workflow.take(self._is_needed):
                self._running[item.start(self._pool)] = workflow, item, time.monotonic()
                workflow.running += 1
                # Paid in advance, or one entrant would get every worker that is free at this moment.
                self._queue.charge(workflow, item.guessed_seconds)
        except Exception as error:
            self._hold_up(workflow, error)
            return False
        return item is not None

    def _is_needed(self, job: Job) -> bool:
        """If only a part of it is, its lane will ask again for that part."""
        in_hand = {match.key for _, item, _ in self._running.values() if item.job for match in item.job.matches}
        return not any(match.key in in_hand or self._store.has(match) for match in job.matches)

    def _finish_item(self, future: "Future[Any]") -> None:
        workflow, item, began = self._running.pop(future)
        workflow.running -= 1
        self._queue.charge(workflow, time.monotonic() - began - item.guessed_seconds)
        try:
            item.finish(future.result())
        except Exception as error:  # whatever it was, the other lanes go on
            self._metrics.matches.labels("smoke" if item.kind == "load" else item.kind, "outage").inc()
            self._hold_up(workflow, error)
        else:
            stalled = workflow.failures >= PATIENCE
            workflow.succeeded(item, time.monotonic() - began)
            if (
                stalled
                and not workflow.failures
                and isinstance(workflow, EntryWorkflow)
                and workflow.submission.state in WAITING
            ):
                self._database.update(workflow.id, cause=None, fault=None)

    def _hold_up(self, workflow: Workflow, error: Exception) -> None:
        whose = f"submission #{workflow.id}" if isinstance(workflow, SubmissionWorkflow) else "a reference player"
        expected = isinstance(error, Outage | BrokenExecutor)
        log.warning("Will try %s again: %s", whose, error, exc_info=None if expected else error)
        workflow.failed()
        self._worker_died |= isinstance(error, BrokenExecutor)
        if (
            workflow.failures >= PATIENCE
            and isinstance(workflow, EntryWorkflow)
            and workflow.submission.state in WAITING
        ):
            self._database.update(workflow.id, cause="a service failed", fault="organiser")

    def _do_chores(self) -> None:
        self._service.expire_uploads()
        self._follow_database()
        if self._season.final or not self._database.fact("final asked"):
            self._challenge_if_idle()
        elif not any(each.state in WAITING for each in self._submissions):
            self._begin_final()
        with suppress(Outage):  # they are tried again soon
            remove_idle_images(self._database, self._submissions)
            if self._worker_died and not self._running:
                sweep(self._launcher.sandbox)
                self._worker_died = False

    def _challenge_if_idle(self) -> None:
        workflows = self._queue.in_turn()
        in_hand = {workflow.pairing for workflow in workflows if isinstance(workflow, ChallengeWorkflow)}
        idle = (
            all(workflow.failures for workflow in workflows) and len(in_hand) < MAX_HELD_CHALLENGES
        )  # a held one makes way
        if idle and (pair := next_challenge(self._season, self._submissions, in_hand)):
            self._queue.add(ChallengeWorkflow(self._context, *pair))

    def _measure(self) -> None:
        metrics, workflows = (
            self._metrics,
            [workflow for workflow in self._queue.in_turn() if workflow.stage != "challenge"],
        )
        for state in STATES:
            metrics.submissions.labels(state).set(sum(each.state == state for each in self._submissions))
        metrics.stalled.set(sum(workflow.failures >= PATIENCE for workflow in workflows))
        metrics.jobs.set(sum(workflow.matches_left for workflow in workflows))
        metrics.oldest.set(min((workflow.since for workflow in workflows), default=0))
        metrics.disk.set(shutil.disk_usage(self._service.home.folder).free)
        metrics.heartbeat.set_to_current_time()
