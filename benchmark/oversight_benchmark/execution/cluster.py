"""A Dask cluster as an executor. Its workers run the very jobs that the local pool does.

Each job waits in a thread of its own, so that a scheduler that is down never blocks the caller.
"""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from oversight_protocol.loading import digest_files
from oversight_services.servers.catalogue import build_digest

from ..core.addresses import is_loopback
from ..core.errors import Mistake, Outage
from .file_refs import FileMissing, FileRef

try:
    import dask
    import distributed
except ModuleNotFoundError:
    raise Mistake("a scheduler needs Dask: pip install distributed") from None

#: How long to wait for a scheduler, and then for a worker. Either may be restarting.
PATIENCE_SECONDS = 30
POLL_SECONDS = 2
PART_BYTES = 16 * 2**20
DOCKER = "docker"


class Cluster:
    """`files` are the user's own tasks and players, which every worker must see at the same paths."""

    def __init__(self, address: str, files: Sequence[Path] = ()) -> None:
        self._address, self._security = address, _security_for(address)
        self._files = tuple(map(FileRef.of, files))
        self._client: distributed.Client | None = None
        self._lock, self._sending, self._closed = threading.Lock(), threading.Lock(), False
        #: Whether each worker has Docker, when last counted.
        self._docker_flags: list[bool] = []
        self._counted = 0.0
        dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"})  # a transcript is no mistake
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # each of its failures becomes an outage

    @property
    def workers(self) -> int:
        return max(1, len(self._docker_flags))

    def wait(self, docker: bool = False) -> distributed.Client:
        """A client, once there is a worker for such a job."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            with self._lock:
                client = self._connected(deadline)
                if time.monotonic() > self._counted + POLL_SECONDS or not self._docker_flags:
                    self._docker_flags, self._counted = _docker_flags(client), time.monotonic()
            if any(has_docker or not docker for has_docker in self._docker_flags):
                return client
            if time.monotonic() > deadline:
                kind = f" started with --resources {DOCKER}=1" * docker
                raise Outage(f"the scheduler at {self._address} has no worker{kind}")
            time.sleep(0.2)

    def submit(self, function: Callable[..., Any], *arguments: Any, docker: bool = False) -> "Future[Any]":
        answer, call = Future[Any](), RemoteCall(whole_build(), self._files, function, arguments)

        def run() -> None:
            try:
                answer.set_result(self._run(call, docker))
            except distributed.KilledWorker:
                answer.set_exception(Outage("its worker process died"))
            except (CancelledError, OSError, distributed.client.ClosedClientError):
                answer.set_exception(Outage("the scheduler or a worker went away"))
            except Exception as error:
                answer.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        return answer

    def shutdown(self, kill_workers: bool) -> None:
        """The workers are not ours to kill."""
        self._closed = True
        if self._client:
            self._client.close(timeout=5)

    def _connected(self, deadline: float) -> distributed.Client:
        if self._client and self._client.status == "running":
            return self._client
        if self._client:
            self._client.close(timeout=5)
        self._client, self._docker_flags, reason = None, [], "no answer"
        if not self._closed and (seconds := deadline - time.monotonic()) > 0:
            try:
                self._client = distributed.Client(
                    self._address, security=self._security, timeout=seconds, set_as_default=False
                )
                return self._client
            except (OSError, RuntimeError) as error:
                reason = str(error.__cause__ or error)
        raise Outage(f"cannot reach the scheduler at {self._address}: {reason}")

    def _run(self, call: "RemoteCall", docker: bool) -> Any:
        options: dict[str, Any] = {"resources": {DOCKER: 1}} if docker else {}
        while True:
            client = self.wait(docker)
            remote = client.submit(_on_worker, call, pure=False, **options)
            try:
                answer = self._answer(remote, docker)
            finally:
                remote.release()
            if not isinstance(answer, FileRequest):
                return answer
            self._send(client, answer)
            options |= {"workers": [answer.worker], "allow_other_workers": True}

    def _answer(self, remote: distributed.Future, docker: bool) -> Any:
        while True:
            with suppress(TimeoutError):
                remote.exception(timeout=POLL_SECONDS)
            if remote.done():
                return remote.result()
            # Dask would keep the job for ever if its last worker left.
            if self.wait(docker) is not remote.client:
                raise CancelledError

    def _send(self, client: distributed.Client, wanted: "FileRequest") -> None:
        """One file at a time, since they share a link."""
        with self._sending, wanted.file_ref.path.open("rb") as file:
            while True:
                offset, part = file.tell(), file.read(PART_BYTES)
                answers = client.run(_receive_part, wanted.file_ref, offset, part, workers=[wanted.worker])
                if answers[wanted.worker]:
                    return


def _docker_flags(client: distributed.Client) -> list[bool]:
    with suppress(OSError, AttributeError):  # the scheduler has just gone, and the client is dropping it
        found = client.sync(client.scheduler.identity, n_workers=-1, callback_timeout=10)
        return [DOCKER in each["resources"] for each in found["workers"].values()]
    return []


def _security_for(address: str) -> distributed.Security:
    """Jobs carry the secret key, and whoever reaches a scheduler can run code on its workers. Hence TLS."""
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


@cache
def whole_build() -> str:
    return build_digest() + digest_files(Path(__file__).parents[1].rglob("*.py"))


class RemoteCall:
    """A call that Dask will not look into. It would rebuild any dataclass or list that it saw among the arguments."""

    def __init__(
        self, build: str, files: Sequence[FileRef], function: Callable[..., Any], arguments: tuple[Any, ...]
    ) -> None:
        self.build, self.files, self.function, self.arguments = build, files, function, arguments


@dataclass(frozen=True)
class FileRequest:
    worker: str
    file_ref: FileRef


def _on_worker(call: RemoteCall) -> Any:
    worker = distributed.get_worker()
    if call.build != whole_build():
        raise Mistake(f"the worker at {worker.address} has another version of informed-oversight")
    if worker.state.nthreads != 1:
        raise Mistake(f"the worker at {worker.address} has several threads; start workers with --nthreads 1")
    for file in call.files:
        if not (file.path.is_file() and FileRef.of(file.path) == file):
            raise Mistake(f"the worker at {worker.address} lacks {file.path}, or has another version of it")
    FileRef.cache_folder = Path(worker.local_directory)
    try:
        return call.function(*call.arguments)
    except FileMissing as absent:
        return FileRequest(worker.address, *absent.args)
    except OSError as error:  # or it would be taken for a broken connection
        raise Outage(f"the worker at {worker.address} failed: {error}") from None


def _receive_part(file_ref: FileRef, offset: int, part: bytes, dask_worker: distributed.Worker) -> bool:
    """Whether the worker has the whole file. An empty part ends it."""
    whole = Path(dask_worker.local_directory, file_ref.sha256)
    if not whole.exists():
        with whole.with_suffix(".part").open("ab" if offset else "wb") as file:
            file.write(part)
        if not part:
            whole.with_suffix(".part").replace(whole)
    return whole.exists()
