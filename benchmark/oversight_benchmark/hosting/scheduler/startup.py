"""Starts the runner's parts, and stops them so that no player's container is left."""

import logging
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import loky

from oversight_services.common.metrics import serve_metrics

from ...core.build import forget_loaded_code
from ...core.errors import Mistake, Outage
from ...core.seeds import digest
from ...execution.pool import Pool
from ...players.sandbox import Sandbox, stock_image, sweep
from ..server import Server
from ..state.database import HostDatabase
from ..state.home import Home
from ..state.policy import Policy
from ..state.submission import PART_BYTES
from ..state.trouble import Trouble
from ..submissions.api import RunnerStatus, submission_app
from ..submissions.service import SubmissionService
from ..telemetry import RunnerMetrics
from .runner import DISK_ERRORS, Runner, SuiteEdited, log

Made = TypeVar("Made")

RETRY_SECONDS = 10


def serve_runner(
    home: Home, public: Path, environment: Mapping[str, str], host: str, port: int, metrics_port: int, stay_up: bool
) -> None:
    """Run a leaderboard until the process is stopped. `environment` holds its settings.

    With `stay_up`, a bad setting, a bad suite or a full disk at the start is shown on the site and is not an error.
    A supervisor would otherwise restart the runner for ever, while the site said nothing of the cause.
    """
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    # Under a name of its own, it sweeps nobody else's containers.
    os.environ.setdefault("OVERSIGHT_SANDBOX_OWNER", digest(str(home.folder.resolve())))
    status, metrics = RunnerStatus(file=home.report), RunnerMetrics()
    attempt = partial(_attempt, status, stay_up)
    with home.alone():
        status.report("starting")
        Server(submission_app(status), host, port, max_body_bytes=PART_BYTES)
        if metrics_port:
            serve_metrics(metrics.registry, host, metrics_port)
        policy = attempt("bad settings", lambda: Policy.read(environment))
        launcher = policy.launcher
        slots = len(launcher.sandbox.slots)
        workers = min(policy.workers or loky.cpu_count(), slots) if slots else policy.workers
        _sweep(launcher.sandbox)
        attempt("disk full", lambda: _use_empty_scratch(launcher.sandbox))
        status.service = service = SubmissionService(home, attempt("disk full", lambda: HostDatabase(home)), policy)

        def load(pool: Pool) -> Runner:
            forget_loaded_code()
            return Runner(service, launcher, pool, public, metrics, status)

        while True:
            try:
                # The workers are killed before their players, or those deaths would count as forfeits.
                with attempt("bad settings", lambda: Pool(workers, policy.scheduler)) as pool:
                    runner = attempt("bad suite", partial(load, pool))
                    threading.Thread(target=_build_stock_image, args=[launcher.sandbox], daemon=True).start()
                    while True:
                        runner.turn()
            except SuiteEdited:
                log.info("The suite's files have changed, and are loaded again.")
            finally:
                _sweep(launcher.sandbox)


def _attempt(status: RunnerStatus, stay_up: bool, trouble: Trouble, make: Callable[[], Made]) -> Made:
    """Return what `make` gives. With `stay_up`, report each failure as `trouble` and try again."""
    while True:
        try:
            return make()
        except (Mistake, Outage, *DISK_ERRORS) as error:
            if not stay_up:
                raise
            is_disk = isinstance(error, DISK_ERRORS) and not isinstance(error, FileNotFoundError | PermissionError)
            status.report("disk full" if is_disk else trouble, str(error))
            time.sleep(RETRY_SECONDS)


def _use_empty_scratch(sandbox: Sandbox) -> None:
    """Give the workers an empty folder for temporary files. A kill may have left an unpacked upload in it."""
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
    """Build it early, so that the first Python file need not wait. If that fails, the file's workflow says why."""
    with suppress(Outage):
        stock_image(sandbox)
