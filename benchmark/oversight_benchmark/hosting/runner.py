"""The runner's loop. It keeps nothing that is not on disk, so it may be killed at any moment."""

import logging
import shutil
import time
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import suppress
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from ..errors import Outage
from ..jobs import Job
from ..players import Venue
from ..pool import Pool
from ..sandbox import sweep
from ..store import Store
from ..telemetry import RunnerMetrics
from .challenges import next_challenge
from .desk import Desk
from .housekeeping import remove_idle_images
from .lanes import ROLES, ChallengeLane, EntryLane, Grounds, PanelLane, SubmissionLane
from .publisher import Publisher
from .queue import FairQueue, Lane, Step
from .season import Season, best_of_each, stored_standings
from .submission import STATES, WAITING, Submission

log = logging.getLogger(__name__)

TURN_SECONDS = 0.2
CHORE_SECONDS = 5
#: After this many failures in a row, a submission's page says that the host is holding it up.
PATIENCE = 3
MAX_HELD_CHALLENGES = 10


class Runner:
    def __init__(self, desk: Desk, venue: Venue, pool: Pool, public: Path, metrics: RunnerMetrics) -> None:
        self._desk, self._ledger, self._venue, self._pool, self._metrics = desk, desk.ledger, venue, pool, metrics
        self._store, self._publisher = Store(desk.home.folder), Publisher(public, desk)
        self._running: dict[Future[Any], tuple[Lane, Step, float]] = {}
        self._submissions: list[Submission] = []
        self._revision: object = None
        self._chores_due = 0.0
        self._worker_died = False
        self._begin_season()

    def turn(self) -> None:
        self._follow_ledger()
        self._start_steps()
        if not self._running:
            time.sleep(TURN_SECONDS)
        for future in wait(self._running, TURN_SECONDS, FIRST_COMPLETED).done:
            self._finish_step(future)
        if self._publisher.is_due:
            self._follow_ledger()
            self._publisher.publish(self._season, self._submissions, self._queue, self._pool.workers)
            self._measure()
        if time.monotonic() >= self._chores_due:
            self._do_chores()
            self._chores_due = time.monotonic() + CHORE_SECONDS

    def _begin_season(self) -> None:
        """Entries that an earlier season ranked play again, since scores compare only within one."""
        desk, final = self._desk, bool(self._ledger.fact("final begun"))
        self._season = Season(desk.policy.suite, desk.home.key(), final, self._ledger, self._venue)
        with self._ledger.transaction():
            self._ledger.begin_season(self._season.blank, final)
            for each in self._ledger.submissions(state="ranked", kept=True):
                if each.season != self._season.blank.hash and (each.finalist or not final):
                    self._ledger.update(each.id, state="running")
        self._grounds = Grounds(self._season, self._store, desk, self._venue, self._metrics)
        self._queue = FairQueue()
        # The two sides in turn, so that every board soon has a row.
        for player in filter(None, chain(*zip_longest(*map(self._season.plan.players, ROLES)))):
            self._queue.add(PanelLane(self._grounds, player))
        log.info("Playing the suite %s as %s%s", self._season.plan.name, self._season.blank.hash, ", final" * final)

    def _begin_final(self) -> None:
        with self._ledger.transaction():
            best = best_of_each(stored_standings(self._ledger))
            for each in self._ledger.submissions(state="ranked", kept=True):
                self._ledger.update(each.id, finalist=each.id in best or self._ledger.fact("final asked") == "all")
            self._ledger.record("final begun", True)
        self._begin_season()

    def _follow_ledger(self) -> None:
        """The desk and the organiser's commands write there."""
        if (revision := self._ledger.revision) == self._revision:
            return
        self._revision, self._submissions = revision, self._ledger.submissions()
        dropped = {each.id for each in self._submissions if not each.kept}
        for lane in self._queue.lanes:
            lane.done |= isinstance(lane, SubmissionLane) and lane.id in dropped
        started = {lane.id for lane in self._queue.lanes if isinstance(lane, EntryLane)}
        for each in self._submissions:
            if each.state in WAITING and each.id not in started:
                self._queue.add(EntryLane(self._grounds, each))

    def _start_steps(self) -> None:
        while len(self._running) < self._pool.workers and any(map(self._start_step, self._queue.in_turn())):
            pass

    def _start_step(self, lane: Lane) -> bool:
        try:
            if step := lane.take(self._is_needed):
                self._running[step.start(self._pool)] = lane, step, time.monotonic()
                lane.running += 1
                # Paid in advance, or one entrant would get every worker that is free at this moment.
                self._queue.charge(lane, step.guessed_seconds)
        except Exception as error:
            self._hold_up(lane, error)
            return False
        return step is not None

    def _is_needed(self, job: Job) -> bool:
        """If only a part of it is, its lane will ask again for that part."""
        in_hand = {match.key for _, step, _ in self._running.values() if step.job for match in step.job.matches}
        return not any(match.key in in_hand or self._store.has(match) for match in job.matches)

    def _finish_step(self, future: "Future[Any]") -> None:
        lane, step, began = self._running.pop(future)
        lane.running -= 1
        self._queue.charge(lane, time.monotonic() - began - step.guessed_seconds)
        try:
            step.finish(future.result())
        except Exception as error:  # whatever it was, the other lanes go on
            self._metrics.matches.labels("smoke" if step.kind == "load" else step.kind, "outage").inc()
            self._hold_up(lane, error)
        else:
            stalled = lane.failures >= PATIENCE
            lane.succeeded(step, time.monotonic() - began)
            if stalled and not lane.failures and isinstance(lane, EntryLane) and lane.submission.state in WAITING:
                self._ledger.update(lane.id, cause=None, fault=None)

    def _hold_up(self, lane: Lane, error: Exception) -> None:
        whose = f"submission #{lane.id}" if isinstance(lane, SubmissionLane) else "a reference player"
        expected = isinstance(error, Outage | BrokenExecutor)
        log.warning("Will try %s again: %s", whose, error, exc_info=None if expected else error)
        lane.failed()
        self._worker_died |= isinstance(error, BrokenExecutor)
        if lane.failures >= PATIENCE and isinstance(lane, EntryLane) and lane.submission.state in WAITING:
            self._ledger.update(lane.id, cause="a service failed", fault="organiser")

    def _do_chores(self) -> None:
        self._desk.expire_uploads()
        self._follow_ledger()
        if self._season.final or not self._ledger.fact("final asked"):
            self._challenge_if_idle()
        elif not any(each.state in WAITING for each in self._submissions):
            self._begin_final()
        with suppress(Outage):  # they are tried again soon
            remove_idle_images(self._ledger, self._submissions)
            if self._worker_died and not self._running:
                sweep(self._venue.sandbox)
                self._worker_died = False

    def _challenge_if_idle(self) -> None:
        lanes = self._queue.in_turn()
        in_hand = {lane.pairing for lane in lanes if isinstance(lane, ChallengeLane)}
        idle = all(lane.failures for lane in lanes) and len(in_hand) < MAX_HELD_CHALLENGES  # a held one makes way
        if idle and (pair := next_challenge(self._season, self._submissions, in_hand)):
            self._queue.add(ChallengeLane(self._grounds, *pair))

    def _measure(self) -> None:
        metrics, lanes = self._metrics, [lane for lane in self._queue.in_turn() if lane.stage != "challenge"]
        for state in STATES:
            metrics.submissions.labels(state).set(sum(each.state == state for each in self._submissions))
        metrics.stalled.set(sum(lane.failures >= PATIENCE for lane in lanes))
        metrics.jobs.set(sum(lane.matches_left for lane in lanes))
        metrics.oldest.set(min((lane.since for lane in lanes), default=0))
        metrics.disk.set(shutil.disk_usage(self._desk.home.folder).free)
        metrics.heartbeat.set_to_current_time()
