"""Passes entrants' requests to the runner's desk, which alone can check a token."""

import requests
from flask import Blueprint, Response, request
from werkzeug.exceptions import ServiceUnavailable

from ..submissions.api import SUBMISSION

SECONDS = 5, 240  # the last part of a large upload is answered once the whole has been hashed


def relay(runner: str) -> Blueprint:
    blueprint = Blueprint("relay", __name__)

    @blueprint.route("/api/submissions", methods=["GET", "POST"])
    @blueprint.route(SUBMISSION, methods=["GET", "PUT"])
    def submissions(id: int | None = None) -> Response:
        try:
            with requests.Session() as session:
                session.trust_env = False  # the runner is next door, whatever proxy the host has
                answer = session.request(
                    "GET" if request.method == "HEAD" else request.method,
                    f"{runner}/api/submissions" + ("" if id is None else f"/{id}"),
                    params={"offset": request.args.get("offset")},
                    headers={"Authorization": request.headers.get("Authorization", "")},
                    data=request.get_data(),
                    timeout=SECONDS,
                )
        except requests.RequestException:
            raise ServiceUnavailable("the runner is not answering; try again", retry_after=2) from None
        return Response(answer.content, answer.status_code, {"Cache-Control": "no-store"}, "application/json")

    return blueprint
