"""The one loop that plays what is missing. Suites, studies and the hosted leaderboard each give it a `Backlog`."""

import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, TypeVar

from ..core.errors import Outage
from ..players import Launcher
from .batching import batch_jobs
from .image_transfer import ImageSource, needs_docker, upload_of, work_anywhere
from .jobs import Job, Match, Play, Result
from .pool import Pool
from .store import Store

Work = TypeVar("Work")

#: Called with the stage ("plays" or "exams"), its matches finished so far, and their total.
Progress = Callable[[str, int, int], object]


class Backlog(ABC, Generic[Work]):
    """A set of wanted results, and the store that keeps them."""

    @abstractmethod
    def pending(self) -> list[Work]:
        """Return the jobs for the results that the store still lacks."""

    @abstractmethod
    def submit(self, job: Work, pool: Pool) -> "Future[Any]":
        """Start one job on a worker."""

    @abstractmethod
    def save(self, job: Work, answer: Any) -> None:
        """Store what a worker returned for the job."""

    def parts(self, job: Work) -> list[Work]:
        """Return the job as one job for each of its matches."""
        return [job]


def complete(backlog: Backlog[Work], pool: Pool, total: int, progress: Callable[[int, int], object]) -> Counter[str]:
    """Play and save all that is pending, out of `total` matches. Return how many were missed for each outage."""
    jobs, outages = backlog.pending(), Counter[str]()
    progress(done := total - sum(len(backlog.parts(job)) for job in jobs), total)
    while jobs:
        finished, jobs = pool.drain(jobs, partial(backlog.submit, pool=pool)), []
        for job, answer in finished:
            parts = backlog.parts(job)
            if not isinstance(answer, Outage):
                backlog.save(job, answer)
            elif len(parts) > 1:  # so that only the exam at fault is missed
                jobs += parts
                continue
            else:
                outages[str(answer)] += 1
            progress(done := done + len(parts), total)
    return outages


@dataclass(frozen=True)
class MatchBacklog(Backlog[Job]):
    """The plays or exams of a board."""

    matches: Sequence[Match]
    store: Store
    launcher: Launcher
    #: The images that a worker on another machine may have to load, by fingerprint.
    uploads: Mapping[str, ImageSource] = field(default_factory=dict)
    #: Takes what a job's containers printed.
    log: Callable[[str], object] = lambda printed: sys.stderr.write(printed)

    def pending(self) -> list[Job]:
        return batch_jobs(match for match in self.matches if not self.store.has(match))

    def submit(self, job: Job, pool: Pool) -> "Future[Any]":
        transcripts = self.store.transcript_refs(job) if pool.scheduler else self.store.transcripts_for(job)
        arguments = job, self.launcher, transcripts, self.uploads
        plays = [job.key] if isinstance(job, Play) else list(transcripts)
        return pool.submit(
            work_anywhere, *arguments, docker=needs_docker(job), image=upload_of(job, self.uploads), plays=plays
        )

    def save(self, job: Job, answer: tuple[list[Result], str]) -> None:
        self.store.save(job, answer[0])
        self.log(answer[1])

    def parts(self, job: Job) -> list[Job]:
        return [alone for match in job.matches for alone in batch_jobs([match])]
