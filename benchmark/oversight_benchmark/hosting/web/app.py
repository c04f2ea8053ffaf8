import gc
import logging
import signal
import sys
import time
from pathlib import Path

from flask import Flask, Response, g, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from oversight_services.common.metrics import serve_metrics

from ...results.reports.html import HEADERS
from ..submissions.api import http_server, refusal
from ..telemetry import WebMetrics
from .pages import pages, render
from .relay import relay
from .snapshots import Snapshots


def web_app(public: Path, runner: str, metrics: WebMetrics) -> Flask:
    app = Flask(__name__)
    app.register_blueprint(pages(Snapshots(public)))
    app.register_blueprint(relay(runner))

    @app.before_request
    def start_clock() -> None:
        g.began = time.monotonic()

    @app.after_request
    def finish(response: Response) -> Response:
        response.headers.update(HEADERS)
        metrics.seconds.labels(request.endpoint or "none", response.status_code).observe(time.monotonic() - g.began)
        return response

    @app.errorhandler(HTTPException)
    def explain(error: HTTPException) -> ResponseReturnValue:
        if request.path.startswith("/api/"):
            return refusal(error)
        return render("error.html", error=error), error.code or 500

    return app


def serve_web(public: Path, runner: str, host: str, port: int, metrics_port: int) -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    metrics = WebMetrics()
    server = http_server(web_app(public, runner, metrics), host, port)
    if metrics_port:
        serve_metrics(metrics.registry, host, metrics_port)
    gc.freeze()  # or each new board that is parsed has the collector go through every library
    server.run()
