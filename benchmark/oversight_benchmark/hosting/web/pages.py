"""Each page, and the JSON behind it. An answer is made once for each change of the runner's files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, g, request, send_file, url_for
from pydantic import BaseModel
from werkzeug.exceptions import NotFound

from ...core.names import split_options
from ...core.seeds import digest
from ...core.spreadsheet import to_csv
from ...players.sandbox.settings import MAX_SCRIPT_BYTES
from ...results.boards import Board
from ...results.reports import html
from ...results.reports.crossplay import heat_maps, leading_profiles
from ..entrant import progress_text
from ..state.spreadsheets import leaderboard_rows
from ..state.trouble import NOTICES
from .entry_details import details
from .snapshots import Snapshot, Snapshots

FRONT_ROWS, PAGE_ROWS = 12, 100
MAX_KEPT_ANSWERS = 200

View = Callable[..., str | BaseModel]


def link(endpoint: str, **values: Any) -> str:
    """Return the address of a page, in the season that the reader chose."""
    values.setdefault("season", request.args.get("season"))
    return url_for(f"pages.{endpoint}", **values)


templates = html.templates_of(__package__)
templates.globals = html.templates.globals | {"link": link, "url_for": url_for, "progress_text": progress_text}


def render(template: str, **values: Any) -> str:
    return templates.get_template(template).render(trouble=g.trouble, notice=NOTICES.get(g.trouble), **values)


@dataclass(frozen=True)
class Pagination:
    """One part of a long list."""

    rows: Sequence[Any]
    number: int
    last: int

    @classmethod
    def of(cls, rows: Sequence[Any]) -> "Pagination":
        last = max(1, -(-len(rows) // PAGE_ROWS))
        number = min(max(request.args.get("page", 1, int), 1), last)
        return cls(rows[(number - 1) * PAGE_ROWS : number * PAGE_ROWS], number, last)


def front(now: Snapshot) -> str:
    maps = heat_maps(leading_profiles(now.leaderboard), now.leaderboard.tasks)
    return render("front.html", now=now, top=FRONT_ROWS, heat_maps=maps, digest=digest)


def board(now: Snapshot, role: str, access: str) -> str:
    found: Board | None = next((b for b in now.leaderboard.boards if (b.role, b.access) == (role, access)), None)
    if not found:
        raise NotFound("there is no such board")
    return render("board.html", now=now, board=found, page=Pagination.of(found.entries))


def entry(now: Snapshot, id: str) -> str:
    found = details(now, id)
    is_agent = any(row.role == "agent" for row in found.rows)
    profiles = leading_profiles(now.leaderboard, found.name) if is_agent else found.profiles
    return render("entry.html", now=now, id=id, details=found, heat_maps=heat_maps(profiles, now.leaderboard.tasks))


def queue(now: Snapshot) -> str:
    return render("queue.html", now=now, page=Pagination.of(now.queue.places))


def submissions(now: Snapshot) -> str:
    entrant = request.args.get("entrant") or None
    found = [each for each in reversed(now.site.submissions) if entrant in (None, each.entrant)]
    return render("submissions.html", now=now, entrant=entrant, page=Pagination.of(found))


def enter(now: Snapshot) -> str:
    needs_model = any(split_options(task.name).name == "stories" for task in now.leaderboard.tasks)
    return render("enter.html", now=now, wheel=g.wheel, needs_model=needs_model, file_mib=MAX_SCRIPT_BYTES // 2**20)


def suite(now: Snapshot) -> str:
    if now.site.suite is None:
        raise NotFound("the runner has not published its suite yet")
    return now.site.suite


def figure(now: Snapshot, task: int) -> str:
    from ...results.reports.figures import distortion_against_leak  # the service starts sooner without matplotlib

    for each in heat_maps(leading_profiles(now.leaderboard), now.leaderboard.tasks):
        if each.number == task:
            return distortion_against_leak(each.task.budget, each.points)
    raise NotFound("there is no such figure")


HTML, JSON = "text/html", "application/json"
ROUTES: dict[str, tuple[str, str, View]] = {
    "front": ("/", HTML, front),
    "board": ("/boards/<role>/<access>", HTML, board),
    "entry": ("/entries/<path:id>", HTML, entry),
    "queue": ("/queue", HTML, queue),
    "submissions": ("/submissions", HTML, submissions),
    "enter": ("/enter", HTML, enter),
    "suite": ("/suite.toml", "application/toml", suite),
    "figure": ("/figures/<int:task>.svg", "image/svg+xml", figure),
    "csv": ("/leaderboard.csv", "text/csv", lambda now: to_csv(leaderboard_rows(now.leaderboard))),
    "leaderboard_json": ("/api/leaderboard", JSON, lambda now: now.leaderboard),
    "entry_json": ("/api/entries/<path:id>", JSON, details),
    "queue_json": ("/api/queue", JSON, lambda now: now.queue),
    "site_json": ("/api/site", JSON, lambda now: now.site),
}
#: The routes that show places in the queue, which change often.
WITH_QUEUE = {"entry", "queue", "entry_json", "queue_json"}


def pages(snapshots: Snapshots, wheel: Path | None) -> Blueprint:
    """Return the routes of `ROUTES`, and one from which entrants install `wheel`."""
    answers: dict[str, tuple[str, bytes]] = {}

    def serving(name: str, view: View, mimetype: str) -> Callable[..., Response]:
        @wraps(view)
        def serve(**arguments: Any) -> Response:
            now = snapshots.latest(request.args.get("season"))
            g.wheel = wheel
            version = f"{now.version if name in WITH_QUEUE else now.coarse_version}-{digest(g.trouble)[:4]}"
            headers = {"ETag": f'"{version}"', "Cache-Control": "no-cache"}
            if request.if_none_match.contains_weak(version):
                return Response(status=304, headers=headers)
            address = repr((request.path, *map(request.args.get, ("season", "page", "entrant"))))
            kept_version, body = answers.get(address, (None, b""))
            if kept_version != version:
                answer = view(now, **arguments)
                body = (answer if isinstance(answer, str) else answer.model_dump_json()).encode()
                if len(answers) >= MAX_KEPT_ANSWERS:
                    answers.clear()
                answers[address] = version, body
            return Response(body, headers=headers, mimetype=mimetype)

        return serve

    blueprint = Blueprint("pages", __name__)
    for name, (rule, mimetype, view) in ROUTES.items():
        blueprint.add_url_rule(rule, name, serving(name, view, mimetype))
    if wheel:
        blueprint.add_url_rule(f"/{wheel.name}", "wheel", lambda: send_file(wheel.resolve()))
    return blueprint
