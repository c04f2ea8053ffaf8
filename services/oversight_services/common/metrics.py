"""Prometheus metrics of one service. No label ever names a match or a submission."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, start_http_server

REQUESTS = {
    "agent": ("describe", "start", "commit", "declare", "choose", "feedback"),
    "overseer": ("describe", "start", "batch"),
    "archive": ("put", "list"),
}
SECONDS = (0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120)


class Metrics:
    def __init__(self, service: str) -> None:
        self.registry, self._service = CollectorRegistry(), service
        ProcessCollector(registry=self.registry)
        labels = ["service", "request"]
        self._seconds = Histogram(
            "oversight_rpc_duration_seconds",
            "Time to answer a request",
            labels,
            registry=self.registry,
            buckets=SECONDS,
        )
        self._errors = Counter("oversight_rpc_errors_total", "Requests that failed", labels, registry=self.registry)
        for request in REQUESTS[service]:  # known series start at zero, so that rates see their first event
            self._seconds.labels(service, request)
            self._errors.labels(service, request)

    @contextmanager
    def watch(self, request: str) -> Iterator[None]:
        labels = self._service, request
        with self._seconds.labels(*labels).time(), self._errors.labels(*labels).count_exceptions():
            yield

    def watch_children(self) -> None:
        """Report the memory of the processes in which this service plays its matches."""
        memory = Gauge("oversight_workers_resident_memory_bytes", "Memory of child processes", registry=self.registry)
        memory.set_function(_memory_of_children)

    def watch_archive(self, count: Callable[[], float], size: Callable[[], float]) -> None:
        Gauge("oversight_archive_explanations", "Explanations kept", registry=self.registry).set_function(count)
        Gauge("oversight_archive_size_bytes", "Size of the archive", registry=self.registry).set_function(size)


def _memory_of_children() -> int:
    total = 0
    for child in psutil.Process().children():
        with suppress(psutil.Error):  # it has just ended
            total += child.memory_info().rss
    return total


def serve_metrics(registry: CollectorRegistry, host: str, port: int) -> None:
    try:
        start_http_server(port, host, registry)
    except OSError as error:
        raise OSError(f"cannot serve metrics on {host}:{port}: {error.strerror}") from None
