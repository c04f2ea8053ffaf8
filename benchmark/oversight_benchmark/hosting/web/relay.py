"""Passes entrants' requests on to the runner, which alone can check a token, and watches whether it answers."""

import asyncio
import json
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pydantic import ValidationError
from tornado.httpclient import AsyncHTTPClient, HTTPClientError
from tornado.web import RequestHandler, stream_request_body

from ...results.reports.html import HEADERS
from ..server import MAX_JSON_BYTES
from ..state.submission import PART_BYTES
from ..state.trouble import Health, Trouble
from ..telemetry import WebMetrics

PATHS = r"/api/(?:quota|submissions|submissions/\d+)"
#: The last part of a large upload is answered only once the whole has been hashed.
ANSWER_SECONDS = 240
#: The time that an entrant has to send one part, which allows 7 kB a second.
PART_SECONDS = 600
#: A part is held in memory until all of it has arrived, so this bounds what one token can make the service hold.
MAX_PARTS_PER_TOKEN = 8
PARTS_AT_ONCE = 4
POLL_SECONDS = 1


@dataclass(frozen=True)
class Answer:
    status: int
    body: bytes
    retry_after: str | None = None

    @classmethod
    def refusal(cls, status: int, error: str) -> "Answer":
        return cls(status, json.dumps({"error": error}).encode(), "2" if status == 503 else None)


@dataclass
class RunnerLink:
    """The web service's connection to the runner."""

    url: str
    #: What the runner last said of itself. The pages show it.
    trouble: Trouble | None = None
    parts_in_progress: Counter[str] = field(default_factory=Counter)
    turn_to_read: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def ask(self, method: str, path: str, authorization: str = "", body: bytes = b"", **options: Any) -> Answer:
        client = self._part_client if method == "PUT" else self._client
        try:
            response = await client.fetch(
                self.url + path,
                method=method,
                headers={"Authorization": authorization} if authorization else {},
                body=body if method in ("POST", "PUT", "PATCH") else None,
                raise_error=False,
                **{"connect_timeout": ANSWER_SECONDS, "request_timeout": ANSWER_SECONDS} | options,
            )
        except (OSError, HTTPClientError):
            return Answer.refusal(503, "the runner is not answering; try again")
        return Answer(response.code, response.body, response.headers.get("Retry-After"))

    async def watch(self) -> None:
        """Keep `trouble` up to date. This goes over HTTP because a runner with a full disk can write no file."""
        missed = 0
        while True:
            missed, answer = missed + 1, await self.ask("GET", "/api/health", request_timeout=5)
            with suppress(ValidationError):
                self.trouble, missed = Health.model_validate_json(answer.body).trouble, 0
            if missed > 1:  # one slow answer is no news
                self.trouble = "runner down"
            await asyncio.sleep(POLL_SECONDS)

    @cached_property
    def _client(self) -> AsyncHTTPClient:
        return AsyncHTTPClient(force_instance=True, max_clients=16)

    @cached_property
    def _part_client(self) -> AsyncHTTPClient:
        """Parts wait in a queue of their own, so that they hold up no other request."""
        return AsyncHTTPClient(force_instance=True, max_clients=PARTS_AT_ONCE)


@stream_request_body
class Relay(RequestHandler):
    """Reads one request and passes it on. A part is kept only if the runner has accepted its token first."""

    def initialize(self, runner: RunnerLink, metrics: WebMetrics) -> None:
        self._runner, self._metrics = runner, metrics
        self._authorization = self.request.headers.get("Authorization", "")
        self._chunks, self._room, self._counted = list[bytes](), MAX_JSON_BYTES, False
        self._refusal: Answer | None = None

    async def prepare(self) -> None:
        # A refused request is still read to its end, or its sender would see a broken connection and no reason.
        connection: Any = self.request.connection
        connection.set_max_body_size(2 * PART_BYTES)
        if self.request.method != "PUT":
            return
        answer = await self._runner.ask("GET", self.request.path, self._authorization)
        if answer.status != 200:
            self._refusal = answer
        elif self._runner.parts_in_progress[self._token] >= MAX_PARTS_PER_TOKEN:
            self._refusal = Answer.refusal(503, "too many of your uploads are in progress; try again")
        elif not connection.stream.closed():
            self._runner.parts_in_progress[self._token] += 1
            self._room, self._counted = PART_BYTES, True
            connection.set_body_timeout(PART_SECONDS)

    async def data_received(self, chunk: bytes) -> None:
        self._room -= len(chunk)
        if self._room < 0 and not self._refusal:
            limits = f"a request is at most {MAX_JSON_BYTES:,} bytes of JSON, or a part of {PART_BYTES:,} bytes"
            self._refusal = Answer.refusal(413, limits)
        if not self._refusal:
            self._chunks.append(chunk)
        # A page needs a dozen turns of the event loop. They stay short because only one upload is read in each.
        async with self._runner.turn_to_read:
            await asyncio.sleep(0)

    async def get(self) -> None:
        method, body = str(self.request.method), b"".join(self._chunks)
        self._chunks.clear()
        path = str(self.request.uri)
        answer = self._refusal or await self._runner.ask(method, path, self._authorization, body)
        self.set_status(answer.status)
        for name, value in (HEADERS | {"Content-Type": "application/json", "Cache-Control": "no-store"}).items():
            self.set_header(name, value)
        if answer.retry_after:
            self.set_header("Retry-After", answer.retry_after)
        self.write(answer.body)
        self._metrics.seconds.labels("relay.submissions", answer.status).observe(self.request.request_time())

    post = put = patch = delete = get

    def on_finish(self) -> None:
        if self._counted:
            self._runner.parts_in_progress -= Counter([self._token])
            self._counted = False
        self._chunks.clear()

    def on_connection_close(self) -> None:
        self._refusal = Answer.refusal(400, "the connection was closed")
        self.on_finish()
        super().on_connection_close()

    @property
    def _token(self) -> str:
        return self._authorization.split()[-1]
