"""A Dask cluster as an executor. Its workers run the very jobs that the local pool does."""

import ipaddress
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, InvalidStateError
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from oversight_services.catalogue import build_digest

from .errors import Mistake, Outage

try:
    import distributed
except ModuleNotFoundError:
    raise Mistake("a scheduler needs Dask: pip install 'informed-oversight[dask]'") from None

#: How long to wait for a scheduler, and then for its first worker. Either may be restarting.
PATIENCE_SECONDS = 60


def connect(address: str) -> "Cluster":
    """Jobs carry the secret key, and whoever reaches a scheduler can run code on its workers. Hence TLS."""
    try:
        parts = urlsplit(address if "://" in address else f"tcp://{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not (host and port and parts.scheme in ("tcp", "tls")):
        raise Mistake(f"write the scheduler {address!r} as tls://HOST:PORT, or tcp://127.0.0.1:PORT")
    if parts.scheme != "tls" and not _is_loopback(host):
        raise Mistake(f"a scheduler off this machine needs TLS: use tls://{parts.netloc}, as docs/clusters.md shows")
    security = distributed.Security(require_encryption=parts.scheme == "tls")
    if parts.scheme == "tls" and not all(map(security.get_tls_config_for_role("client").get, ("ca_file", "cert"))):
        raise Mistake("TLS needs certificates: set the DASK_DISTRIBUTED__COMM__TLS__ variables in docs/clusters.md")
    try:
        client = distributed.Client(address, security=security, timeout=PATIENCE_SECONDS, set_as_default=False)
    except (OSError, RuntimeError) as error:
        raise Outage(f"cannot reach the scheduler at {address}: {error.__cause__ or error}") from None
    try:
        client.wait_for_workers(1, PATIENCE_SECONDS)
    except OSError:
        client.close()
        raise Outage(f"the scheduler at {address} has no workers") from None
    return Cluster(client)


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


class Cluster(Executor):
    def __init__(self, client: distributed.Client) -> None:
        self._client, self._count, self._counted = client, 1, 0.0
        self._pending: set[distributed.Future] = set()  # Dask cancels a job that nothing refers to

    @property
    def workers(self) -> int:
        if time.monotonic() - self._counted > 2 and self._client.status == "running":
            with suppress(OSError):
                self._count, self._counted = max(1, len(self._client.nthreads())), time.monotonic()
        return self._count

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **_: Any) -> "Future[Any]":
        if self._client.status != "running":
            self.shutdown()
            raise BrokenExecutor
        answer = Future[Any]()
        remote = self._client.submit(_on_worker, Errand(build_digest(), function, arguments), pure=False)
        self._pending.add(remote)
        remote.add_done_callback(lambda _: self._deliver(remote, answer))
        return answer

    def shutdown(self, wait: bool = True, **_: Any) -> None:
        self._client.close()

    def _deliver(self, remote: distributed.Future, answer: "Future[Any]") -> None:
        with suppress(InvalidStateError):
            try:
                answer.set_result(remote.result())
            except distributed.KilledWorker:
                answer.set_exception(Outage("its worker process died"))
            except (CancelledError, distributed.comm.CommClosedError):
                answer.set_exception(Outage("the scheduler went away"))
            except Exception as error:
                answer.set_exception(error if self._client.status == "running" else Outage("the scheduler went away"))
        self._pending.discard(remote)


class Errand:
    """A call that Dask will not look into. It would rebuild any dataclass or list that it saw among the arguments."""

    def __init__(self, build: str, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self.build, self.function, self.arguments = build, function, arguments


def _on_worker(errand: Errand) -> Any:
    worker = distributed.get_worker()
    if errand.build != build_digest():
        raise Mistake(f"the worker at {worker.address} has another version of informed-oversight")
    if worker.state.nthreads != 1:
        raise Mistake(f"the worker at {worker.address} has several threads; start workers with --nthreads 1")
    return errand.function(*errand.arguments)
