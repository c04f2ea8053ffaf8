"""The HTTP server of the runner and of the web service.

Tornado reads requests in an event loop, so a slow or stalled client costs a socket and never a thread.
"""

import asyncio
import logging
import resource
import threading
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from flask import Flask, Response, jsonify
from tornado.httpserver import HTTPServer
from tornado.netutil import bind_sockets
from tornado.routing import AnyMatches, Rule
from tornado.web import Application
from tornado.wsgi import WSGIContainer
from werkzeug.exceptions import HTTPException

log = logging.getLogger(__name__)

MAX_JSON_BYTES = 4096
MAX_HEADER_BYTES = 2**15
#: A connection is closed if the headers of its next request take longer than this, however they trickle in.
HEADER_SECONDS = 20
MAX_OPEN_FILES = 2**16
THREADS = 16
READ_BYTES = 2**18


class Server:
    """Serves a Flask app from a thread of its own, from now until `stop`.

    `handlers` are Tornado's routes, which come before the app's. `background` runs in the event loop.
    """

    def __init__(
        self,
        app: Flask,
        host: str,
        port: int,
        max_body_bytes: int = MAX_JSON_BYTES,
        handlers: Sequence[Any] = (),
        background: Callable[[], Coroutine[Any, Any, None]] | None = None,
    ) -> None:
        _allow_many_sockets()
        logging.getLogger("tornado.access").disabled = True
        logging.getLogger("tornado.general").setLevel(logging.ERROR)  # it notes each malformed or dropped request
        self._sockets, self._max_body_bytes = bind_sockets(port, host, backlog=4096), max_body_bytes
        self.port: int = self._sockets[0].getsockname()[1]
        self._threads, self._background = ThreadPoolExecutor(THREADS), background
        self._routes = [*handlers, Rule(AnyMatches(), WSGIContainer(app, self._threads))]
        self._loop, self._stopping = asyncio.new_event_loop(), asyncio.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        log.info("Listening on http://%s:%d", host, self.port)

    def wait(self) -> None:
        self._thread.join()

    def stop(self) -> None:
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._stopping.set)
        self.wait()
        self._threads.shutdown()

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        server = HTTPServer(
            Application(self._routes),
            max_header_size=MAX_HEADER_BYTES,
            chunk_size=READ_BYTES,
            max_body_size=self._max_body_bytes,
            idle_connection_timeout=HEADER_SECONDS,
            body_timeout=HEADER_SECONDS,
        )
        server.add_sockets(self._sockets)
        async with asyncio.TaskGroup() as tasks:
            background = tasks.create_task(self._background()) if self._background else None
            await self._stopping.wait()
            if background:
                background.cancel()
        server.stop()
        await server.close_all_connections()


def refusal(error: HTTPException) -> Response:
    """Answer with an error as JSON. It has a Retry-After header if trying again soon should help."""
    response = jsonify(error=error.description)
    response.status_code = error.code or 500
    response.headers.extend((name, value) for name, value in error.get_headers() if name != "Content-Type")
    return response


def _allow_many_sockets() -> None:
    """Raise the limit on open files, which is often only 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = MAX_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, MAX_OPEN_FILES)
    with suppress(ValueError, OSError):  # macOS has a lower limit of its own
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
