"""The runner's loop. It keeps nothing that is not on disk, so it may be killed at any moment."""

import logging
import sqlite3
import time
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from ...core.errors import Outage
from ...execution.jobs import Job
from ...execution.pool import Pool
from ...execution.store import Store
from ...players import Launcher
from ...players.sandbox import sweep
from ..state.home import MIN_FREE_BYTES
from ..state.standings import freeze_final
from ..state.submission import STATES, WAITING, Submission
from ..submissions.api import RunnerStatus
from ..submissions.housekeeping import remove_idle_images
from ..submissions.service import SubmissionService
from ..telemetry import RunnerMetrics
from .challenges import next_challenge
from .publisher import Publisher
from .queue import FairQueue, Workflow, WorkItem
from .seasons import SeasonKeeper
from .workflows import ROLES, ChallengeWorkflow, EntryWorkflow, PanelWorkflow, SeasonContext, SubmissionWorkflow

log = logging.getLogger(__name__)

TURN_SECONDS = 0.2
CHORE_SECONDS = 3
#: After this many failures in a row, a submission's page says that the host is holding it up.
PATIENCE = 3
MAX_HELD_CHALLENGES = 10
#: What a full or failing disk raises.
DISK_ERRORS = OSError, sqlite3.OperationalError
#: The log's line for each decision that the runner may be waiting for.
DECISIONS = {
    "new season": "a change to the suite or the build can change scores. See `oversight host new-season`.",
    "final": "an entrant would be left out of the final. See `oversight host final --dry-run`.",
}


class SuiteEdited(Exception):
    """The suite's files have changed, so this runner must play nothing more, and a new one must load them."""


class Runner:
    def __init__(
        self,
        service: SubmissionService,
        launcher: Launcher,
        pool: Pool,
        public: Path,
        metrics: RunnerMetrics,
        status: RunnerStatus,
    ) -> None:
        self._service, self._database, self._status = service, service.database, status
        self._launcher, self._pool, self._metrics = launcher, pool, metrics
        self._store, self._publisher = Store(service.home.folder), Publisher(public, service)
        self._seasons = SeasonKeeper(service, self._store, launcher, public)
        self._running: dict[Future[Any], tuple[Workflow, WorkItem, float]] = {}
        self._submissions: list[Submission] = []
        self._chores_due = 0.0
        self._worker_died = False
        self._panel_error = ""
        #: The latest error from the disk, and when it is forgotten unless it happens again.
        self._disk_error = "", 0.0
        #: Since when uploads could be taken without a break.
        self._working_since = datetime.now(UTC)
        self._reset_queue()

    def turn(self) -> None:
        """Do a moment's work. A full disk stops only the steps that need to write, and they are tried again."""
        for step in self._do_chores, self._play, self._publish:
            try:
                step()
            except DISK_ERRORS as error:
                self._disk_error = str(error), time.monotonic() + 2 * CHORE_SECONDS
                time.sleep(TURN_SECONDS)
        self._report()

    def _play(self) -> None:
        self._follow_database()
        if self._is_playing and not self._is_disk_low():
            self._start_items()
        if not self._running:
            time.sleep(TURN_SECONDS)
        for future in wait(self._running, TURN_SECONDS, FIRST_COMPLETED).done:
            self._finish_item(future)

    def _publish(self) -> None:
        if self._publisher.is_due:
            self._follow_database()
            self._measure()
            self._publisher.publish(self._season, self._submissions, self._queue, self._pool.workers)

    def _report(self) -> None:
        error, until = self._disk_error
        if (is_low := self._is_disk_low()) or time.monotonic() < until:
            self._working_since = datetime.now(UTC)
            cause = f"under {MIN_FREE_BYTES // 10**6} MB of disk is free" if is_low else f"writing failed ({error})"
            self._status.report("disk full", f"{cause}. `oversight host prune` deletes old uploads.")
        else:
            panel = (each for each in self._queue.workflows if isinstance(each, PanelWorkflow) and not each.done)
            panel_error = self._panel_error if any(each.failures >= PATIENCE for each in panel) else ""
            self._status.report(self._seasons.trouble, DECISIONS.get(self._seasons.trouble or "", ""), panel_error)

    def _is_disk_low(self) -> bool:
        return self._service.home.free_bytes() < MIN_FREE_BYTES

    def _reset_queue(self) -> None:
        self._season, self._is_playing = self._seasons.season, self._seasons.is_current
        self._context = SeasonContext(self._season, self._store, self._service, self._launcher, self._metrics)
        self._queue = FairQueue()
        self._revision: object = None
        if self._is_playing:
            # Agents and overseers alternate, so that every board soon has a row.
            for player in filter(None, chain(*zip_longest(*map(self._season.plan.players, ROLES)))):
                self._queue.add(PanelWorkflow(self._context, player))

    def _follow_database(self) -> None:
        """Bring the queue into line with what entrants and the organiser have written to the database."""
        if self._season is not self._seasons.season or self._is_playing != self._seasons.is_current:
            self._reset_queue()
        if (revision := self._database.revision) == self._revision:
            return
        self._revision, self._submissions = revision, self._database.submissions()
        dropped = {each.id for each in self._submissions if not each.kept}
        for workflow in self._queue.workflows:
            workflow.done |= isinstance(workflow, SubmissionWorkflow) and workflow.id in dropped
        started = {each.id for each in self._queue.workflows if isinstance(each, EntryWorkflow) and not each.done}
        for each in self._submissions:
            if each.state in WAITING and each.id not in started:
                self._queue.add(EntryWorkflow(self._context, each))

    def _start_items(self) -> None:
        while len(self._running) < (workers := self._pool.workers):
            if not any(map(self._start_item, self._queue.in_turn_near(workers, self._pool.is_near))):
                return

    def _start_item(self, workflow: Workflow) -> bool:
        try:
            if item := workflow.take(self._is_needed):
                self._running[item.start(self._pool)] = workflow, item, time.monotonic()
                workflow.running += 1
                # The time is charged in advance, or one entrant would get every worker that is free at this moment.
                self._queue.charge(workflow, item.guessed_seconds)
        except Exception as error:
            self._hold_up(workflow, error)
            return False
        return item is not None

    def _is_needed(self, job: Job) -> bool:
        """Say whether none of a job is stored or running. If only a part is, its workflow asks again for the rest."""
        running = {match.key for _, item, _ in self._running.values() if item.job for match in item.job.matches}
        return not any(match.key in running or self._store.has(match) for match in job.matches)

    def _finish_item(self, future: "Future[Any]") -> None:
        workflow, item, began = self._running.pop(future)
        workflow.running -= 1
        self._queue.charge(workflow, time.monotonic() - began - item.guessed_seconds)
        try:
            item.finish(future.result())
        except Exception as error:  # whatever it was, the other workflows go on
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
        if isinstance(workflow, PanelWorkflow):
            self._panel_error = str(error) or type(error).__name__
        self._worker_died |= isinstance(error, BrokenExecutor)
        if (
            workflow.failures >= PATIENCE
            and isinstance(workflow, EntryWorkflow)
            and workflow.submission.state in WAITING
        ):
            self._database.update(workflow.id, cause="a service failed", fault="organiser")

    def _do_chores(self) -> None:
        if time.monotonic() < self._chores_due:
            return
        self._chores_due = time.monotonic() + CHORE_SECONDS
        if self._season.is_outdated():
            raise SuiteEdited
        self._follow_database()
        with suppress(Outage):  # they are tried again soon
            remove_idle_images(self._database, self._submissions)
            if self._worker_died and not self._running:
                sweep(self._launcher.sandbox)
                self._worker_died = False
        self._service.expire_uploads(self._working_since)
        self._seasons.update(self._working_since)
        self._follow_database()
        if self._is_playing and (self._season.final or not self._database.fact("final asked")):
            self._challenge_if_idle()
        if self._is_playing and self._season.final and not self._queue.in_turn():
            freeze_final(self._database)
        self._service.home.keep_reserve()

    def _challenge_if_idle(self) -> None:
        """A workflow that is held up by failures does not count as busy."""
        workflows = self._queue.in_turn()
        begun = {workflow.pairing for workflow in workflows if isinstance(workflow, ChallengeWorkflow)}
        is_idle = all(workflow.failures for workflow in workflows) and len(begun) < MAX_HELD_CHALLENGES
        if is_idle and (pair := next_challenge(self._season, self._submissions, begun)):
            self._queue.add(ChallengeWorkflow(self._context, *pair))

    def _measure(self) -> None:
        metrics = self._metrics
        workflows = [workflow for workflow in self._queue.in_turn() if workflow.stage != "challenge"]
        for state in STATES:
            metrics.submissions.labels(state).set(sum(each.state == state for each in self._submissions))
        is_paused = self._status.trouble not in (None, "starting")
        metrics.stalled.set(max(is_paused, sum(workflow.failures >= PATIENCE for workflow in workflows)))
        metrics.jobs.set(sum(workflow.matches_left for workflow in workflows))
        metrics.oldest.set(min((workflow.since for workflow in workflows), default=0))
        metrics.disk.set(self._service.home.free_bytes())
        metrics.heartbeat.set_to_current_time()
