"""The desk over HTTP. The web service passes these requests on as they are."""

from typing import Any

from flask import Flask, Response, jsonify, request
from pydantic import BaseModel, ValidationError
from waitress.server import create_server
from werkzeug.exceptions import BadRequest, HTTPException, RequestEntityTooLarge

from ...core.options import explain
from ..state.submission import PART_BYTES, Offer
from .service import SubmissionService

SUBMISSION = f"/api/submissions/<int(max={2**62}):id>"
MAX_OFFER_BYTES = 4096


def submission_app(service: SubmissionService) -> Flask:
    app = Flask(__name__)
    app.register_error_handler(HTTPException, refusal)

    def entrant() -> str:
        return service.entrant(request.authorization.token if request.authorization else None)

    @app.get("/api/submissions")
    def theirs() -> Response:
        return jsonify(
            [each.listing.model_dump(mode="json") for each in service.database.submissions(entrant=entrant())]
        )

    @app.post("/api/submissions")
    def offer() -> Response:
        name = entrant()
        if len(request.get_data()) > MAX_OFFER_BYTES:
            raise RequestEntityTooLarge(f"an offer is at most {MAX_OFFER_BYTES:,} bytes of JSON")
        try:
            return as_json(service.offer(name, Offer.model_validate_json(request.get_data())))
        except ValidationError as error:
            raise BadRequest(explain(error)) from None

    @app.put(SUBMISSION)
    def part(id: int) -> Response:
        return as_json(service.receive(entrant(), id, request.args.get("offset", 0, int), request.get_data()))

    @app.get(SUBMISSION)
    def receipt(id: int) -> Response:
        return as_json(service.receipt(service.theirs(entrant(), id)))

    return app


def as_json(model: BaseModel) -> Response:
    return Response(model.model_dump_json(), mimetype="application/json")


def refusal(error: HTTPException) -> tuple[Response, int]:
    return jsonify(error=error.description), error.code or 500


def http_server(app: Flask, host: str, port: int) -> Any:
    """Waitress reads a whole request before it takes a thread, so a slow client holds up nobody."""
    server: Any = create_server(
        app,
        host=host,
        port=port,
        threads=96,  # a class that uploads all at once still leaves some for the pages
        connection_limit=400,
        asyncore_use_poll=True,
        max_request_body_size=PART_BYTES + 1,
        recv_bytes=2**18,
        ident=None,
    )
    server.print_listen("Listening on http://{}:{}")
    return server
