"""The runner's HTTP interface. Only the web service can reach it, and passes entrants' requests on as they are."""

import logging
import sqlite3
import time
from dataclasses import dataclass, field
from typing import TypeVar

from flask import Flask, Response, jsonify, request
from pydantic import BaseModel, ValidationError
from werkzeug.exceptions import BadRequest, HTTPException, RequestEntityTooLarge, ServiceUnavailable

from ...core.options import explain
from ..server import MAX_JSON_BYTES, refusal
from ..state.submission import Change, Offer, Receipt
from ..state.trouble import NOTICES, Health, Trouble
from .service import DiskFull, SubmissionService

log = logging.getLogger(__name__)
Model = TypeVar("Model", bound=BaseModel)

SUBMISSION = f"/api/submissions/<int(max={2**62}):id>"
STUCK_SECONDS = 300


@dataclass
class RunnerStatus:
    """What the runner's loop tells the threads that answer requests."""

    #: This is None while the settings or the database cannot be read.
    service: SubmissionService | None = None
    trouble: Trouble | None = "starting"
    reported: float = field(default_factory=time.monotonic)
    _detail: str = ""

    def report(self, trouble: Trouble | None, detail: str = "") -> None:
        """Record that the loop is alive and what holds it up. `detail` is for the log, which gets it once."""
        if detail != self._detail:
            log.warning("%s", f"Play is paused: {detail}" if trouble else "Play goes on.")
        self.trouble, self._detail, self.reported = trouble, detail, time.monotonic()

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
