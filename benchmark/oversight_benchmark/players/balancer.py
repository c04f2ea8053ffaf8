"""Spreads a long-lived service's matches over child processes, since one Python process uses only one core."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from queue import SimpleQueue

from oversight_protocol import codec
from oversight_protocol.errors import Disconnected, ProtocolError
from oversight_protocol.servicer import SIDES, Service, Watch, service_name

from ..core.errors import Outage
from .launcher import DESCRIBE_SECONDS
from .player import PlayerRef
from .processes import ServerProcess


class Balancer:
    """Gives each match to the child with the fewest open ones. A child starts only when all the others are busy."""

    def __init__(self, player: PlayerRef, workers: int) -> None:
        self._role, self._workers = player.role, workers
        self._arguments = player.role, str(player.source), player.choice.name, json.dumps(player.choice.options)
        #: Each child's open matches. The one that finished last comes first, since its caches suit the next exam.
        self._open = {ServerProcess(*self._arguments): 0}
        self._lock = threading.Lock()

    def service(self, watch: Watch) -> Service:
        """Return a service that passes every message on unchanged."""
        name = service_name(self._role)

        def describe(request: bytes) -> bytes:
            with watch("describe"), self._child() as child:
                return child.ready().call(name, "Describe", request, DESCRIBE_SECONDS)

        def play(requests: Iterator[bytes]) -> Iterator[bytes]:
            passed = SimpleQueue[bytes | None]()
            with self._child() as child:
                replies, cancel = child.ready().open(name, "Play", iter(passed.get, None))
                try:
                    for request in requests:
                        with watch(codec.parse(SIDES[self._role][0], request).WhichOneof("kind") or "unknown"):
                            passed.put(request)
                            if (reply := next(replies, None)) is None:
                                raise ProtocolError("ended the stream without replying")
                        yield reply
                finally:
                    passed.put(None)
                    cancel()

        return Service(name, {"Describe": describe}, {"Play": play})

    def close(self) -> None:
        with self._lock:
            for child in self._open:
                child.stop()

    @contextmanager
    def _child(self) -> Iterator[ServerProcess]:
        with self._lock:
            for dead in [child for child, matches in self._open.items() if not (child.alive or matches)]:
                del self._open[dead]
                dead.stop()
            living = [child for child in self._open if child.alive]
            child = min(living, key=self._open.__getitem__, default=None)
            if child is None or (self._open[child] and len(living) < self._workers):
                child = ServerProcess(*self._arguments)
            self._open[child] = self._open.get(child, 0) + 1
        try:
            yield child
        except Outage as outage:
            raise Disconnected(str(outage)) from None
        finally:
            with self._lock:
                self._open = {child: self._open.pop(child) - 1} | self._open
