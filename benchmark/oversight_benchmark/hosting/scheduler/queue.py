"""A fair queue: entrants share the workers' time equally, however much each has sent and however slow it is."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal

from ...execution.jobs import Job
from ...execution.pool import Pool

Stage = Literal["smoke match", "first seed", "later seeds", "challenge"]
#: Smoke matches go before all else, and challenges only get workers that nobody else wants.
TIERS: dict[Stage, int] = {"smoke match": 0, "first seed": 1, "later seeds": 1, "challenge": 2}
#: What a second of each stage costs its entrant. A first seed is cheap, so that a new entry soon has a row.
PRICES: dict[Stage, float] = {"smoke match": 0.25, "first seed": 0.25, "later seeds": 1, "challenge": 0}
MAX_PAUSE_SECONDS = 300
GUESSED_SECONDS = 2.0


@dataclass(frozen=True)
class WorkItem:
    """Work for a worker, and what the runner then does with the answer."""

    kind: Literal["smoke", "load", "play", "exam"]
    start: Callable[[Pool], "Future[Any]"]
    finish: Callable[[Any], object]
    #: The matches that it plays, which other workflows may need too.
    job: Job | None = None

    @property
    def guessed_seconds(self) -> float:
        return GUESSED_SECONDS * (len(self.job.matches) if self.job else 1)


class Workflow:
    """One player's work. All that it has done is on disk, so after any failure it simply starts over."""

    #: This is None for the organiser's own players.
    entrant: str | None = None
    #: The digest of the upload that its jobs run, if they run one.
    image: str | None = None
    stage: Stage = "first seed"
    seeds_done = 0
    matches_left = 0

    def __init__(self, since: float) -> None:
        self.since, self.running, self.failures, self.done = since, 0, 0, False
        self._batches: Iterator[list[WorkItem]] | None = None
        self._ready = deque[WorkItem]()
        self._resume = 0.0
        self._matches, self._seconds, self._expected = 1, GUESSED_SECONDS, False

    def batches(self) -> Iterator[list[WorkItem]]:
        """Yield batches of work. A batch's items may run side by side, and all end before the next is asked for."""
        raise NotImplementedError

    @property
    def precedence(self) -> tuple[bool, int]:
        """Orders one entrant's workflows, lowest first. Ties go to the older."""
        return self.stage == "later seeds", 0

    @property
    def seconds_left(self) -> float:
        return self.matches_left * self._seconds / self._matches

    def expect(self, matches: int) -> None:
        """Set how many matches are left. Those that other workflows played count as free in the estimate of time."""
        if self._expected:
            self._matches += max(0, self.matches_left - matches)
        self.matches_left, self._expected = matches, True

    def take(self, is_needed: Callable[[Job], bool]) -> WorkItem | None:
        """Return the next item that can start now, if there is one."""
        if not (self._ready or self.running or self.done) and time.monotonic() >= self._resume:
            self._batches = self._batches or self.batches()
            batch = next(self._batches, None)
            self.done = batch is None
            self._ready.extend(batch or ())
        while self._ready:
            if (item := self._ready.popleft()).job is None or is_needed(item.job):
                return item
        return None

    def succeeded(self, item: WorkItem, seconds: float) -> None:
        if item.kind != "load":  # every new try begins with one, so it shows no progress
            self.failures = 0
        if item.job:
            self.matches_left = max(0, self.matches_left - len(item.job.matches))
            self._matches, self._seconds = self._matches + len(item.job.matches), self._seconds + seconds

    def failed(self) -> None:
        """Start over after a fault of the host's. The pause is longer each time, and the workflow never gives up."""
        self._ready.clear()
        self._batches, self._resume = None, time.monotonic() + min(2**self.failures, MAX_PAUSE_SECONDS)
        self.failures += 1


class FairQueue:
    def __init__(self) -> None:
        self.workflows: list[Workflow] = []
        self._served = defaultdict[str | None, float](float)

    def add(self, workflow: Workflow) -> None:
        """A newcomer starts level with whoever has had least, so that idle time cannot be saved up."""
        busy = {each.entrant for each in self.workflows if each.stage != "challenge"}
        if workflow.entrant not in busy:
            self._served[workflow.entrant] = min((self._served[entrant] for entrant in busy), default=0.0)
        self.workflows.append(workflow)

    def in_turn(self) -> list[Workflow]:
        """Return the unfinished workflows, in the order in which they are offered a free worker."""
        self.workflows = [workflow for workflow in self.workflows if not workflow.done]
        return sorted(
            self.workflows,
            key=lambda workflow: (TIERS[workflow.stage], self._served[workflow.entrant], workflow.precedence),
        )

    def in_turn_near(self, workers: int, is_near: Callable[[str | None, int], bool]) -> Iterator[Workflow]:
        """Yield them in turn, but put last any whose image would have to spread beyond its share of the workers.

        Those get only workers that would otherwise be idle. Loading an image is slow, so the one with the most work
        left for each of its workers comes first. One whose image must wait for the link to the cluster is left out.
        """
        workflows = self.in_turn()
        share = workers // max(1, len({each.entrant for each in workflows if each.stage != "challenge"}))
        for _, tier in groupby(workflows, lambda each: each.stage == "challenge"):
            far = []
            for each in tier:
                if is_near(each.image, share):
                    yield each
                elif is_near(each.image, workers + 1):  # with no limit on copies, only the link can hold it up
                    far.append(each)
            yield from sorted(far, key=lambda each: -each.seconds_left / (each.running + 1))

    def charge(self, workflow: Workflow, seconds: float) -> None:
        self._served[workflow.entrant] += seconds * PRICES[workflow.stage]

    def waits(self, workers: int) -> dict[Workflow, float]:
        """Return the seconds until each workflow ends, if nothing more arrives."""
        totals, needs = defaultdict[str | None, float](float), {}
        for workflow in sorted(self.workflows, key=lambda workflow: workflow.precedence):
            if not (workflow.done or workflow.stage == "challenge"):
                totals[workflow.entrant] += workflow.seconds_left
                needs[workflow] = totals[workflow.entrant]
        # While one entrant gets that much, so does each of the others, until it has nothing left.
        return {
            workflow: sum(min(need, total) for total in totals.values()) / workers for workflow, need in needs.items()
        }
