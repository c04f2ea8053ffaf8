"""Puts the web service together."""

import gc
import logging
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from flask import Flask, Response, g, jsonify, request
from flask.typing import ResponseReturnValue
from tornado.wsgi import WSGIContainer
from werkzeug.exceptions import HTTPException

from oversight_services.common.metrics import serve_metrics

from ...results.reports.html import HEADERS
from ..server import Server, refusal
from ..telemetry import WebMetrics
from .pages import pages, render
from .relay import PATHS, Relay, RunnerLink
from .snapshots import Snapshots


def web_app(public: Path, runner: RunnerLink, metrics: WebMetrics, wheel: Path | None = None) -> Flask:
    """Return the app that shows the files in `public`. It offers `wheel` for entrants to install."""
    app = Flask(__name__)
    app.register_blueprint(pages(Snapshots(public), wheel))

    @app.before_request
    def begin() -> None:
        g.began, g.trouble = time.monotonic(), runner.trouble

    @app.after_request
    def finish(response: Response) -> Response:
        response.headers.update(HEADERS)
        metrics.seconds.labels(request.endpoint or "none", response.status_code).observe(time.monotonic() - g.began)
        return response

    @app.get("/api/health")
    def health() -> ResponseReturnValue:
        return jsonify(trouble=g.trouble), 503 if g.trouble else 200, {"Cache-Control": "no-store"}

    @app.errorhandler(HTTPException)
    def explain(error: HTTPException) -> ResponseReturnValue:
        if request.path.startswith("/api/"):
            return refusal(error)
        return render("error.html", error=error), error.code or 500

    return app


def web_server(
    public: Path, runner_url: str, metrics: WebMetrics, host: str, port: int, wheel: Path | None = None
) -> Server:
    """Start serving the pages, and passing entrants' requests on to the runner."""
    runner = RunnerLink(runner_url)
    relay = PATHS, Relay, {"runner": runner, "metrics": metrics}
    app = web_app(public, runner, metrics, wheel)
    # Every open page asks for a new figure at once. With one thread for them, it is drawn once and no page waits.
    figures = "/figures/.*", WSGIContainer(app, ThreadPoolExecutor(1))
    return Server(app, host, port, handlers=[relay, figures], background=runner.watch)


def serve_web(public: Path, runner_url: str, host: str, port: int, metrics_port: int, wheel: Path | None) -> None:
    """Run the web service until it is stopped."""
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    metrics = WebMetrics()
    server = web_server(public, runner_url, metrics, host, port, wheel)
    if metrics_port:
        serve_metrics(metrics.registry, host, metrics_port)
    gc.freeze()  # or parsing each new board would make the collector go through every library
    sys.setswitchinterval(0.001)  # a thread that draws holds up each step of the event loop for this long
    server.wait()
