"""Starts containers before they are needed and removes them afterwards, so that a match waits for neither."""

from collections import defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from oversight_protocol.client import Remote
from oversight_protocol.messages import Role

from .containers import Container, start_container
from .settings import Sandbox

Started = tuple[Container, ExitStack]


class ContainerSupply:
    """The containers of one command, for use by one thread. Close it to remove those that are left.

    Each connection gets a container that has never played. With `reuse`, a container instead serves one connection
    after another until it fails. It can then remember what it saw, so that is only for trials on public rows.
    """

    def __init__(self, sandbox: Sandbox, reuse: bool = False) -> None:
        self._sandbox, self._reuse = sandbox, reuse
        self._threads = ThreadPoolExecutor()
        self._waiting = defaultdict[str, deque[Future[Started]]](deque)
        self._removals: list[Future[None]] = []

    def start(self, image: str, count: int) -> None:
        """See that this many containers of a vetted image are waiting, or on their way."""
        while len(self._waiting[image]) < count:
            self._waiting[image].append(self._threads.submit(self._start, image))

    @contextmanager
    def connect(self, image: str, role: Role, keep: bool = False) -> Iterator[Remote]:
        """Yield a connection to the next container. Set `keep` if it will be shown no rows, and so may still play."""
        self.start(image, 1)
        container, stack = (started := self._waiting[image][0]).result()
        self._waiting[image].popleft()
        with ExitStack() as on_failure:
            on_failure.push(stack)
            with container.connection(role) as remote:
                yield remote
            container.log.flush()
            on_failure.pop_all()
        self._waiting[image].appendleft(started)
        if not (keep or self._reuse):
            self.discard(image)

    def discard(self, image: str) -> None:
        """Remove the container that would have been next, if there is one."""
        if self._waiting[image]:
            self._removals.append(self._threads.submit(_remove, self._waiting[image].popleft()))

    def close(self) -> None:
        for image, waiting in self._waiting.items():
            while waiting:
                self.discard(image)
        self._threads.shutdown()
        for removal in self._removals:
            removal.result()

    def _start(self, image: str) -> Started:
        stack = ExitStack()
        return stack.enter_context(start_container(image, self._sandbox)), stack


def _remove(started: Future[Started]) -> None:
    if not started.exception():
        started.result()[1].close()
