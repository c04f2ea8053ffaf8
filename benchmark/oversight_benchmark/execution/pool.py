"""One loop that keeps an executor's workers busy, and tries a job again when the fault was ours."""

import atexit
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, Self, TypeVar

import loky
import psutil

from ..core.errors import Outage, ReferenceFailure
from ..core.exiting import skip_last_collection
from ..core.threads import ONE_THREAD
from ..players.processes import warm
from .placement import Needs

Item = TypeVar("Item")
Answer = TypeVar("Answer")

TRIES = 3
# loky would take a player's large import for a leak, and restart the worker with a warning.
WORKER_ENVIRONMENT = ONE_THREAD | {"LOKY_MAX_MEMORY_LEAK_SIZE": "4e9"}


class Pool:
    """The workers of a Dask scheduler, or else processes on this machine.

    Those are loky's, because the standard library's pool never recovers from a dead worker.
    """

    def __init__(self, workers: int | None = None, scheduler: str | None = None, files: Sequence[Path] = ()) -> None:
        self.scheduler, self._files = scheduler, files
        self._workers = workers or (None if scheduler else loky.cpu_count())
        self._executor = self._start()

    @property
    def workers(self) -> int:
        return self._workers or self._executor.workers

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._executor.shutdown(kill_workers=error is not None)

    def is_near(self, image: str | None, copies: int) -> bool:
        """Say whether a job for this image could start without spreading it over more than `copies` workers."""
        return not self.scheduler or self._executor.is_near(image, copies)

    def submit(
        self,
        function: Callable[..., Answer],
        *arguments: Any,
        docker: bool = False,
        image: str | None = None,
        plays: Iterable[str] = (),
    ) -> "Future[Answer]":
        """Start a call on a worker. The keywords are its `Needs`, by which a cluster chooses that worker."""
        if self.scheduler:
            return self._executor.submit(function, *arguments, needs=Needs(docker, image, tuple(plays)))
        try:
            return self._executor.submit(function, *arguments)
        except BrokenExecutor:
            self._executor = self._start()
            return self._executor.submit(function, *arguments)

    def drain(
        self, items: Iterable[Item], submit: Callable[[Item], "Future[Answer]"]
    ) -> Iterator[tuple[Item, Answer | Outage]]:
        """Yield each item with its answer as it finishes, or with the outage that ended its last try."""
        fresh, again = iter(items), deque[tuple[Item, int]]()
        running: dict[Future[Answer], tuple[Item, int]] = {}
        while True:
            if self.scheduler and not running:
                self._executor.wait()  # a cluster that is gone ends the run, and not each job in turn
            if again:
                # Alone, since a dead worker also fails the innocent jobs beside it.
                if not running:
                    item, tries = again.popleft()
                    running[submit(item)] = item, tries
            elif not any(tries for _, tries in running.values()):
                # Spare jobs keep a worker from waiting for the store, and let a cluster pick one near its files.
                wanted = 2 * self._workers if self._workers else 4 * self.workers
                for item in islice(fresh, max(0, wanted - len(running))):
                    running[submit(item)] = item, 0
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                item, tries = running.pop(future)
                try:
                    answer = future.result()
                except ReferenceFailure:
                    raise
                except (Outage, BrokenExecutor) as error:
                    if tries + 1 < TRIES:
                        again.append((item, tries + 1))
                    else:
                        yield item, error if isinstance(error, Outage) else Outage("its worker process died")
                else:
                    yield item, answer

    def _start(self) -> Any:
        if self.scheduler:
            from .cluster import Cluster

            return Cluster(self.scheduler, self._files)
        return loky.ProcessPoolExecutor(
            self.workers, initializer=_init_worker, initargs=(os.getpid(),), env=WORKER_ENVIRONMENT
        )


def _init_worker(parent: int) -> None:
    """Make a worker leave Ctrl-C to its parent, and end when the parent does, even if that is killed."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)  # a player's prints must not mix with --json
    atexit.register(warm.stop)
    atexit.register(skip_last_collection)  # or the run would wait while each worker collects every module it loaded
    threading.Thread(target=watch, daemon=True).start()
