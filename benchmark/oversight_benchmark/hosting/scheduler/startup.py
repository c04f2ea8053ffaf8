"""Starts the runner's parts, and stops them so that no player's container is left."""

import logging
import os
import shutil
import signal
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import loky

from oversight_services.common.metrics import serve_metrics

from ...core.errors import Outage
from ...core.seeds import digest
from ...execution.pool import Pool
from ...players.sandbox import Sandbox, stock_image, sweep
from ..state.database import HostDatabase
from ..state.home import Home
from ..state.policy import Policy
from ..submissions.api import http_server, submission_app
from ..submissions.service import SubmissionService
from ..telemetry import RunnerMetrics
from .runner import Runner, log


def serve_runner(home: Home, public: Path, policy: Policy, host: str, port: int, metrics_port: int) -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    # Under a name of its own, it sweeps nobody else's containers.
    os.environ.setdefault("OVERSIGHT_SANDBOX_OWNER", digest(str(home.folder.resolve())))
    launcher, metrics = policy.launcher, RunnerMetrics()
    slots = len(launcher.sandbox.slots)
    workers = min(policy.workers or loky.cpu_count(), slots) if slots else policy.workers
    with home.alone():
        _use_empty_scratch(launcher.sandbox)
        _sweep(launcher.sandbox)
        service = SubmissionService(home, HostDatabase(home), policy)
        try:
            # The workers are killed before their players, or those deaths would count as forfeits.
            with Pool(workers, policy.scheduler) as pool:
                runner = Runner(service, launcher, pool, public, metrics)
                threading.Thread(target=http_server(submission_app(service), host, port).run, daemon=True).start()
                threading.Thread(target=_build_stock_image, args=[launcher.sandbox], daemon=True).start()
                if metrics_port:
                    serve_metrics(metrics.registry, host, metrics_port)
                while True:
                    runner.turn()
        finally:
            _sweep(launcher.sandbox)


def _use_empty_scratch(sandbox: Sandbox) -> None:
    """A kill may leave an unpacked upload there."""
    scratch = Path(tempfile.gettempdir(), f"oversight-{sandbox.owner}")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(mode=0o700)
    os.environ["TMPDIR"] = str(scratch)


def _sweep(sandbox: Sandbox) -> None:
    try:
        sweep(sandbox)
    except Outage as outage:  # the reference players need no engine
        log.warning("Submissions will wait: %s", outage)


def _build_stock_image(sandbox: Sandbox) -> None:
    """Only so that the first Python file need not wait. If it fails, that file's lane says why."""
    with suppress(Outage):
        stock_image(sandbox)
