"""A Dask cluster as an executor. Its workers run the very jobs that the local pool does.

Each job waits in a thread of its own, so that a scheduler that is down never blocks the caller.
"""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

from ..core.addresses import is_loopback
from ..core.errors import Mistake, Outage
from .file_refs import PART_BYTES, FileRef, Ref
from .placement import CLIENT, Needs, Placement

try:
    import dask
    import distributed

    from .cluster_worker import RemoteCall, Reply, copy_from_peer, has_file, on_worker, receive_part, whole_build
except ModuleNotFoundError:
    raise Mistake("a scheduler needs Dask: pip install distributed") from None

#: How long to wait for a scheduler, and then for a worker. Either may be restarting.
PATIENCE_SECONDS = 30
POLL_SECONDS = 2
DOCKER = "docker"


class Cluster:
    """A client of one scheduler. `files` are the user's own, which every worker must see at the same paths."""

    def __init__(self, address: str, files: Sequence[Path] = ()) -> None:
        self._address, self._security = address, _security_for(address)
        self._files, self._session = tuple(map(FileRef.of, files)), uuid4().hex
        self._client: distributed.Client | None = None
        self._connecting, self._closed = threading.Lock(), False
        #: Whether each worker has Docker, when last counted.
        self._has_docker: dict[str, bool] = {}
        self._counted = 0.0
        #: `_placing` guards these two, and is notified when a source of files comes free.
        self._placement, self._unplaced = Placement(), dict[Needs, Future[str]]()
        self._placing = threading.Condition()
        #: Each worker takes one file at a time, since two of its jobs may ask for the same one.
        self._receiving: dict[str, threading.Lock] = {}
        dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"})  # a user's table is no mistake
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # each of its failures becomes an outage

    @property
    def workers(self) -> int:
        return max(1, len(self._has_docker))

    def is_near(self, image: str | None, copies: int) -> bool:
        with self._placing:
            return self._placement.is_near(image, copies)

    def wait(self, docker: bool = False) -> distributed.Client:
        """Return a client, once there is a worker for such a job."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            with self._connecting:
                client = self._connected(deadline)
                if time.monotonic() > self._counted + POLL_SECONDS or not self._has_docker:
                    self._has_docker, self._counted = _list_workers(client), time.monotonic()
                    if self._has_docker:  # after a broken connection, the same workers may still hold their files
                        with self._placing:
                            self._placement.set_workers(self._has_docker)
                            self._assign()
            if any(has_docker or not docker for has_docker in self._has_docker.values()):
                return client
            if time.monotonic() > deadline:
                kind = f" started with --resources {DOCKER}=1" * docker
                raise Outage(f"the scheduler at {self._address} has no worker{kind}")
            time.sleep(0.2)

    def submit(self, function: Callable[..., Any], *arguments: Any, needs: Needs) -> "Future[Any]":
        answer, worker = Future[Any](), Future[str]()
        call = RemoteCall(whole_build(), self._session, self._files, function, arguments)
        with self._placing:
            self._unplaced[needs] = worker
            self._placement.add(needs)
            self._assign()

        def run() -> None:
            try:
                answer.set_result(self._run(call, needs, worker))
            except distributed.KilledWorker:
                answer.set_exception(Outage("its worker process died"))
            except (CancelledError, OSError, distributed.client.ClosedClientError):
                answer.set_exception(Outage("the scheduler or a worker went away"))
            except Exception as error:
                answer.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        return answer

    def shutdown(self, kill_workers: bool) -> None:
        """Disconnect. The workers are not ours to kill."""
        self._closed = True
        self._disconnect()

    def _disconnect(self) -> None:
        # A client that was reconnecting raises again whatever broke its attempt, which can be any error.
        with suppress(Exception):
            if self._client:
                self._client.close(timeout=5)

    def _connected(self, deadline: float) -> distributed.Client:
        if self._client and self._client.status == "running":
            return self._client
        self._disconnect()
        self._client, self._has_docker, reason = None, {}, "no answer"
        if not self._closed and (seconds := deadline - time.monotonic()) > 0:
            try:
                self._client = distributed.Client(
                    self._address, security=self._security, timeout=seconds, set_as_default=False
                )
                return self._client
            except (OSError, RuntimeError, ValueError) as error:  # the last is from a TLS handshake cut short
                reason = str(error.__cause__ or error)
        raise Outage(f"cannot reach the scheduler at {self._address}: {reason}")

    def _assign(self) -> None:
        for needs, worker in self._placement.assign():
            self._unplaced.pop(needs).set_result(worker)

    def _run(self, call: RemoteCall, needs: Needs, worker: "Future[str]") -> Any:
        """Wait for the job's worker, and run it there, with whatever files it turns out to lack."""
        try:
            while not worker.done():
                self.wait(needs.docker)
                with suppress(TimeoutError):
                    worker.result(POLL_SECONDS)
            reply = self._call(call, needs, worker.result())
            while reply.missing:
                with self._receiving.setdefault(reply.worker, threading.Lock()):
                    for ref in reply.missing:
                        self._deliver(ref, reply.worker)
                reply = self._call(call, needs, reply.worker)
            with self._placing:
                self._placement.record(reply.worker, needs.keys)
            return reply.answer
        finally:
            with self._placing:
                self._placement.finish(needs, None if self._unplaced.pop(needs, None) else worker.result())
                self._assign()

    def _call(self, call: RemoteCall, needs: Needs, worker: str) -> Reply:
        where = {"workers": [worker], "allow_other_workers": True}  # so that Dask can move it if that worker dies
        resources = {DOCKER: 1} if needs.docker else None
        remote = self.wait(needs.docker).submit(on_worker, call, pure=False, resources=resources, **where)
        try:
            while True:
                with suppress(TimeoutError):
                    remote.exception(timeout=POLL_SECONDS)
                if remote.done():
                    return remote.result()
                # Dask would keep the job for ever if its last worker left.
                if self.wait(needs.docker) is not remote.client:
                    raise CancelledError
        finally:
            remote.release()

    def _deliver(self, ref: Ref, worker: str) -> None:
        """Get a file onto a worker: from another worker if one can give it, and otherwise from here."""
        failed: set[str] = set()
        while True:
            with self._placing:
                while not (source := self._placement.take_source(ref.key, worker, failed)):
                    self._placing.wait()
            try:
                if source == CLIENT:
                    self._send(ref, worker)
                elif not self._run_on(worker, copy_from_peer, ref.name, source, self._session):
                    failed.add(source)
                    continue
                with self._placing:
                    return self._placement.record(worker, [ref.key])
            finally:
                with self._placing:
                    self._placement.release_source(source)
                    self._placing.notify_all()

    def _send(self, ref: Ref, worker: str) -> None:
        if self._run_on(worker, has_file, ref.name):
            return
        with ref.open() as file:
            is_last = False
            while not is_last:
                offset, part = file.tell(), file.read(PART_BYTES)
                self._run_on(worker, receive_part, ref.name, offset, part, is_last := len(part) < PART_BYTES)

    def _run_on(self, worker: str, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a function on a worker at once, beside any job that it is running."""
        return self.wait().run(function, *arguments, workers=[worker])[worker]


def _list_workers(client: distributed.Client) -> dict[str, bool]:
    """Return whether each worker has Docker, by its address."""
    with suppress(OSError, AttributeError):  # the scheduler has just gone, and the client is dropping it
        found = client.sync(client.scheduler.identity, n_workers=-1, callback_timeout=10)
        return {address: DOCKER in each["resources"] for address, each in found["workers"].items()}
    return {}


def _security_for(address: str) -> distributed.Security:
    """Require TLS off loopback. Jobs carry the secret key, and whoever reaches a scheduler can run code there."""
    try:
        parts = urlsplit(address if "://" in address else f"tcp://{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not (host and port and parts.scheme in ("tcp", "tls")):
        raise Mistake(f"write the scheduler {address!r} as tls://HOST:PORT, or tcp://127.0.0.1:PORT")
    if parts.scheme != "tls" and not is_loopback(host):
        raise Mistake(f"a scheduler off this machine needs TLS: use tls://{parts.netloc}, as docs/clusters.md shows")
    security = distributed.Security(require_encryption=parts.scheme == "tls")
    if parts.scheme == "tls" and not all(map(security.get_tls_config_for_role("client").get, ("ca_file", "cert"))):
        raise Mistake("TLS needs certificates: set the DASK_DISTRIBUTED__COMM__TLS__ variables in docs/clusters.md")
    return security
