"""Chooses a cluster's worker for each job, and the source of each file that a worker lacks.

Loading an image costs as much as many exams, and every byte that the client sends crosses the one link to the cluster.
So a job goes where its image and transcripts already are, and workers copy files from each other. Nothing here waits
or sends, so `measurements/cluster_simulation.py` runs the same decisions on a simulated clock.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

#: A worker is given its next job before it has finished one, so that it never waits for the client.
JOBS_PER_WORKER = 2
#: How many images may be waiting to cross the client's link before other work is preferred to new entries.
NEW_IMAGES = 2
#: The source of a file that no worker has.
CLIENT = "client"


@dataclass(frozen=True, eq=False)
class Needs:
    """What one job needs of its worker."""

    docker: bool = False
    #: The digest of the uploaded image that it runs.
    image: str | None = None
    #: The keys of the plays whose transcripts it reads or makes.
    plays: tuple[str, ...] = ()

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.image, *self.plays) if self.image else self.plays


class Placement:
    """What each worker is doing and holds, as far as this client knows. A wrong belief costs only time."""

    def __init__(self) -> None:
        self._has_docker: dict[str, bool] = {}
        self._jobs: dict[str, int] = {}
        self._waiting: list[Needs] = []
        self._holders = defaultdict[str, set[str]](set)
        self._new_images: set[Needs] = set()
        self._sending: set[str] = set()

    def set_workers(self, has_docker: Mapping[str, bool]) -> None:
        """Replace the list of workers, which says by address whether each has Docker."""
        if gone := self._has_docker.keys() - has_docker.keys():
            for holders in self._holders.values():
                holders -= gone
        self._has_docker, self._jobs = dict(has_docker), {worker: self._jobs.get(worker, 0) for worker in has_docker}

    def is_near(self, image: str | None, copies: int) -> bool:
        """Say whether a job for this image could start now, if it may be loaded on no more than `copies` workers."""
        if not image:
            return True
        if not (holders := self._holders.get(image)):
            return len(self._new_images) < NEW_IMAGES
        return len(holders) < copies or not all(map(self._jobs.__getitem__, holders))

    def add(self, job: Needs) -> None:
        self._waiting.append(job)
        if job.image and not self._holders.get(job.image):
            self._new_images.add(job)

    def assign(self) -> Iterator[tuple[Needs, str]]:
        """Yield each waiting job that can be given out, with its worker. Ties go to the job that has waited longest."""
        while self._waiting:
            free = [worker for worker, jobs in self._jobs.items() if jobs < JOBS_PER_WORKER]
            pairs = [(job, each) for job in self._waiting for each in free if self._has_docker[each] or not job.docker]
            if not pairs:
                return
            job, worker = max(pairs, key=lambda pair: self._merit(*pair))
            self._waiting.remove(job)
            self._jobs[worker] += 1
            yield job, worker

    def finish(self, job: Needs, worker: str | None) -> None:
        """Record the end of a job, which has no worker if it was still waiting."""
        self._new_images.discard(job)
        if worker is None:
            self._waiting.remove(job)
        elif self._jobs.get(worker):
            self._jobs[worker] -= 1

    def record(self, worker: str, keys: Collection[str]) -> None:
        """Record that a worker holds these images or transcripts."""
        if worker in self._jobs:
            for key in keys:
                self._holders[key].add(worker)
        self._new_images = {job for job in self._new_images if job.image not in keys}

    def take_source(self, key: str, worker: str, failed: Collection[str] = ()) -> str | None:
        """Reserve a source from which `worker` may copy a file, or return None if all of them are sending.

        A source sends one file at a time, so a file that everyone wants doubles its copies in each round.
        """
        sources = self._holders.get(key, set()) - {worker, *failed} or {CLIENT}
        if source := min(sources - self._sending, default=None):
            self._sending.add(source)
        return source

    def release_source(self, source: str) -> None:
        self._sending.discard(source)

    def _merit(self, job: Needs, worker: str) -> tuple[int, bool, int, bool]:
        holds = [worker in self._holders.get(key, ()) for key in job.keys]
        return -self._jobs[worker], bool(job.image) and holds[0], sum(holds), self._has_docker[worker] == job.docker
