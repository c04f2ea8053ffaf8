"""Runs a service as a long-lived server, with standard health checks and Prometheus metrics."""

from pathlib import Path

from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from oversight_protocol.messages import Role
from oversight_protocol.server import listen, run
from oversight_protocol.servicer import Registry, Service, player_service

from ..archive import ExplanationStore, archive_service
from ..common.metrics import Metrics, serve_metrics


def serve_players(role: Role, registry: Registry, address: str, metrics_address: tuple[str, int] | None) -> None:
    metrics = Metrics(role)
    _serve(player_service(role, registry, metrics.watch), address, metrics, metrics_address)


def serve_archive(path: Path, address: str, metrics_address: tuple[str, int] | None) -> None:
    metrics, store = Metrics("archive"), ExplanationStore(path)
    metrics.watch_archive(store.count, store.size)
    _serve(archive_service(store, metrics.watch), address, metrics, metrics_address)


def _serve(service: Service, address: str, metrics: Metrics, metrics_address: tuple[str, int] | None) -> None:
    server, address = listen(service, address)
    checks = health.HealthServicer()
    checks.set(service.name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    if metrics_address:
        serve_metrics(metrics.registry, *metrics_address)
    run(server, address)
