"""The organiser's commands. They work on the runner's home, while it runs."""

import typer

from . import entrants, seasons, storage, submissions
from .common import need_unix

app = typer.Typer(
    help="Manage a hosted leaderboard. Under Compose, run these as `scripts/host.sh COMMAND`.",
    no_args_is_help=True,
    callback=need_unix,
)
for group in entrants, submissions, seasons, storage:
    app.add_typer(group.app)
