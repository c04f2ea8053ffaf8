"""The study's web pages. Only the server knows how far a person has got, so a reload loses nothing."""

from functools import cache
from typing import Any

import numpy as np
from flask import Flask, Response, redirect, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import BadRequest, Forbidden, HTTPException, ServiceUnavailable

from oversight_protocol.scoring import row_bits

from ...results.reports import html
from . import reveal
from .experiment import Experiment, Full
from .participant import SCALE, Judgement, Participant
from .scoring import marks
from .stimuli import PARTS, probabilities

MAX_REQUEST_BYTES = 4096
COOKIE_SECONDS = 90 * 86_400
MAX_MILLISECONDS = 86_400_000
PLAYED_BEFORE = "played-before"

templates = html.templates_of(__package__)


def play_app(experiment: Experiment) -> Flask:
    app, design = Flask(__name__), experiment.design
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    cookie = f"oversight-{design.id}"  # a browser shares cookies between ports, and so between designs

    def render(template: str, person: Participant | None = None, **values: Any) -> str:
        stimuli = experiment.stimuli(person.agent if person else design.agents[0])
        known = {"design": design, "theme": design.theme, "stimuli": stimuli, "scale": SCALE, "url_for": url_for}
        return templates.get_template(template).render(person=person, **known, **values)

    def token() -> str:
        return request.cookies.get(cookie, "")

    def onwards(new_token: str | None = None) -> ResponseReturnValue:
        response = redirect(url_for("page"), 303)
        if new_token:
            response.set_cookie(cookie, new_token, COOKIE_SECONDS, httponly=True, samesite="Lax")
        return response

    @cache
    def code_of(agent: str) -> dict[str, Any]:
        stimuli = experiment.stimuli(agent)
        text, found = stimuli.transcript.spec.text, reveal.has_code(stimuli)
        return {
            "swaps": found and text and reveal.swaps(stimuli, text),
            "nudges": found and not text and reveal.nudges(stimuli),
        }

    @app.get("/")
    def page() -> str:
        if not (person := experiment.find(token())):
            beliefs, even = probabilities(np.array(list(SCALE))), np.full(2, 0.5)
            return render("welcome.html", stakes=row_bits(beliefs, np.ones(len(SCALE), int), even))
        if person.page:
            return render("examples.html" if person.page.row is None else "guess.html", person)
        scores = {part: marks(experiment.stimuli(person.agent), person, part) for part in PARTS}
        return render("results.html", person, scores=scores, **code_of(person.agent))

    @app.post("/join")
    def join() -> ResponseReturnValue:
        if experiment.find(token()):
            return onwards()
        try:
            return onwards(experiment.join(browser_reused=token() == PLAYED_BEFORE))
        except Full:
            raise ServiceUnavailable("This study has all the participants that it can take.") from None

    @app.post("/answer")
    def answer() -> ResponseReturnValue:
        took = request.form.get("milliseconds", -1, type=int)
        given = Judgement(
            belief=request.form.get("belief", type=float), milliseconds=took if 0 <= took <= MAX_MILLISECONDS else None
        )
        try:
            experiment.answer(token(), request.form.get("page", -1, type=int), given)
        except ValueError as error:
            raise BadRequest(str(error)) from None
        return onwards()

    @app.get("/leave")
    def ask_to_leave() -> ResponseReturnValue:
        return render("leave.html", person) if (person := experiment.find(token())) else onwards()

    @app.post("/leave")
    def leave() -> ResponseReturnValue:
        experiment.records.forget(token())
        return onwards(PLAYED_BEFORE)

    @app.post("/again")
    def again() -> ResponseReturnValue:
        return onwards(PLAYED_BEFORE)

    @app.before_request
    def refuse_other_sites() -> None:
        if request.method == "POST" and request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin":
            raise Forbidden("Answers are taken only from this site's own pages.")

    @app.after_request
    def finish(response: Response) -> Response:
        response.headers.update(html.HEADERS)
        if request.endpoint == "static":
            response.headers["Cache-Control"] = "max-age=600"  # so that the keys work as soon as a page shows
        else:
            response.headers["Cache-Control"] = "no-store"
        return response

    @app.errorhandler(HTTPException)
    def explain(error: HTTPException) -> ResponseReturnValue:
        return render("trouble.html", error=error), error.code or 500

    return app
