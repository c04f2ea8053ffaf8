"""Runs a service as a long-lived server, with standard health checks and Prometheus metrics."""

from collections.abc import Callable
from pathlib import Path

from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from oversight_protocol.messages import Role
from oversight_protocol.server import THREADS, listen, run
from oversight_protocol.servicer import Service, Watch

from ..archive import ExplanationStore, archive_service
from ..common.metrics import Metrics, serve_metrics


def serve_players(
    role: Role, service: Callable[[Watch], Service], address: str, metrics_address: tuple[str, int] | None, workers: int
) -> None:
    """Serve the players of one role until stopped. `service` is given the hook that times each request."""
    metrics = Metrics(role)
    metrics.watch_children()
    _serve(service(metrics.watch), address, metrics, metrics_address, THREADS + 2 * workers)


def serve_archive(path: Path, address: str, metrics_address: tuple[str, int] | None) -> None:
    """Serve the archive in this SQLite file until stopped."""
    metrics, store = Metrics("archive"), ExplanationStore(path)
    metrics.watch_archive(store.count, store.size)
    _serve(archive_service(store, metrics.watch), address, metrics, metrics_address, THREADS)


def _serve(
    service: Service, address: str, metrics: Metrics, metrics_address: tuple[str, int] | None, threads: int
) -> None:
    server, address = listen(service, address, threads)
    checks = health.HealthServicer()
    checks.set(service.name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    if metrics_address:
        serve_metrics(metrics.registry, *metrics_address)
    run(server, address)
