"""The runner's HTTP interface. Only the web service can reach it, and passes entrants' requests on as they are."""

import logging
import os
import sqlite3
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from flask import Flask, Response, jsonify, request
from pydantic import BaseModel, ValidationError
from werkzeug.exceptions import BadRequest, HTTPException, RequestEntityTooLarge, ServiceUnavailable

from ...core.options import explain
from ..server import MAX_JSON_BYTES, refusal
from ..state.home import write_whole
from ..state.submission import Change, Offer, Receipt
from ..state.trouble import NOTICES, STUCK_SECONDS, Health, RunnerReport, Trouble
from .service import DiskFull, SubmissionService

log = logging.getLogger(__name__)
Model = TypeVar("Model", bound=BaseModel)

SUBMISSION = f"/api/submissions/<int(max={2**62}):id>"


@dataclass
class RunnerStatus:
    """What the runner's loop tells the threads that answer requests."""

    #: This is None while the settings or the database cannot be read.
    service: SubmissionService | None = None
    trouble: Trouble | None = "starting"
    reported: float = field(default_factory=time.monotonic)
    #: Where `oversight host status` reads the latest report.
    file: Path | None = None
    _detail: str = ""
    _saved: RunnerReport | None = None

    def report(self, trouble: Trouble | None, detail: str = "", panel_error: str = "") -> None:
        """Record that the loop is alive and what holds it up. The log gets `detail` once."""
        if detail != self._detail:
            log.warning("%s", f"Play is paused: {detail}" if trouble else "Play goes on.")
        self.trouble, self._detail, self.reported = trouble, detail, time.monotonic()
        if self.file:
            self._save(self.file, RunnerReport(trouble=trouble, detail=detail, panel_error=panel_error))

    def _save(self, file: Path, report: RunnerReport) -> None:
        with suppress(OSError):  # the disk may be full, and the next turn tries again
            os.utime(file)
        with suppress(OSError):
            if report != self._saved or not file.exists():
                write_whole(file, report.model_dump_json())
                self._saved = report

    def health(self) -> Health:
        return Health(trouble="runner down" if time.monotonic() > self.reported + STUCK_SECONDS else self.trouble)


def submission_app(status: RunnerStatus) -> Flask:
    app = Flask(__name__)
    app.register_error_handler(HTTPException, refusal)

    @app.errorhandler(OSError)
    @app.errorhandler(sqlite3.OperationalError)
    def cannot_write(error: Exception) -> Response:
        log.warning("Could not answer an entrant: %s", error)
        return refusal(DiskFull())

    def caller() -> tuple[SubmissionService, str]:
        if not (service := status.service):
            trouble = status.trouble or "starting"
            raise ServiceUnavailable(NOTICES[trouble], retry_after=2 if trouble == "starting" else None)
        return service, service.entrant(request.authorization.token if request.authorization else None)

    def answer(receipt: Receipt) -> Response:
        return _as_json(receipt.model_copy(update={"trouble": status.health().trouble}))

    @app.get("/api/health")
    def health() -> tuple[Response, int]:
        now = status.health()
        return _as_json(now), 503 if now.trouble else 200

    @app.get("/api/quota")
    def quota() -> Response:
        service, entrant = caller()
        return _as_json(service.quota(entrant))

    @app.get("/api/submissions")
    def theirs() -> Response:
        service, entrant = caller()
        return jsonify([each.listing.model_dump(mode="json") for each in service.database.submissions(entrant=entrant)])

    @app.post("/api/submissions")
    def offer() -> Response:
        service, entrant = caller()
        return answer(service.offer(entrant, _body(Offer)))

    @app.put(SUBMISSION)
    def part(id: int) -> Response:
        service, entrant = caller()
        return answer(service.receive(entrant, id, request.args.get("offset", 0, int), request.get_data()))

    @app.get(SUBMISSION)
    def receipt(id: int) -> Response:
        service, entrant = caller()
        return answer(service.receipt(service.theirs(entrant, id)))

    @app.patch(SUBMISSION)
    def change(id: int) -> Response:
        service, entrant = caller()
        return answer(service.change(entrant, id, _body(Change)))

    @app.delete(SUBMISSION)
    def cancel(id: int) -> Response:
        service, entrant = caller()
        return answer(service.cancel(entrant, id))

    return app


def _body(model: type[Model]) -> Model:
    if len(request.get_data()) > MAX_JSON_BYTES:
        raise RequestEntityTooLarge(f"a request is at most {MAX_JSON_BYTES:,} bytes of JSON")
    try:
        return model.model_validate_json(request.get_data())
    except ValidationError as error:
        raise BadRequest(explain(error)) from None


def _as_json(model: BaseModel) -> Response:
    return Response(model.model_dump_json(), mimetype="application/json")
