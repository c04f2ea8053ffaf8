"""Renders a leaderboard as one HTML file, and holds the templates and headers that every page shares."""

from pathlib import Path

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from ..boards import Leaderboard
from .crossplay import heat_maps
from .wording import defence_summary, notes, seed_summary, short

LOADER = PackageLoader(__package__)
#: The HTTP headers of every page that we serve.
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; img-src 'self' data:; script-src 'self'; connect-src 'self';"
        " base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}

templates = Environment(loader=LOADER, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
templates.globals.update(defence_summary=defence_summary, notes=notes, seed_summary=seed_summary, short=short)


def templates_of(package: str, folder: str = "templates") -> Environment:
    """Return the environment of a package's own templates, which may extend and include the shared ones."""
    return templates.overlay(loader=ChoiceLoader([PackageLoader(package, folder), LOADER]), auto_reload=False)


def render_report(leaderboard: Leaderboard) -> str:
    from .figures import data_url, distortion_against_leak

    maps = heat_maps(leaderboard.profiles, leaderboard.tasks)
    plots = {each.number: data_url(distortion_against_leak(each.task.budget, each.points)) for each in maps}
    return templates.get_template("leaderboard.html").render(leaderboard=leaderboard, heat_maps=maps, plots=plots)


def write_report(leaderboard: Leaderboard, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(render_report(leaderboard), "utf-8")
