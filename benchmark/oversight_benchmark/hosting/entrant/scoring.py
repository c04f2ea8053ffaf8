"""Prepares for an entrant to score a player on their own machine, as a leaderboard would but on public seeds."""

from contextlib import suppress
from pathlib import Path

from oversight_protocol import players
from oversight_protocol.loading import load_class
from oversight_protocol.messages import Role

from ...core.errors import Mistake
from ...core.names import source_file, split_options, user_code
from ...execution.suite import Suite, read_suite
from ...players import Launcher, resolve
from .client import Client


def fetch_suite(client: Client, folder: Path) -> Path:
    """Save a leaderboard's suite in a folder, and return its file. Its code must be in the current folder."""
    if (suite := client.site().suite) is None:
        raise Mistake(f"{client.server} publishes no suite; ask the organiser for its file, and pass that to --suite")
    path = folder / "leaderboard.toml"
    path.write_text(suite, "utf-8")
    _check_code_is_here(read_suite(path))
    return path


def _check_code_is_here(suite: Suite) -> None:
    defences = " + ".join([suite.defence, *suite.task_defences.values()]).split(" + ")
    try:
        for name in (*suite.tasks, *suite.agents, *suite.overseers, suite.sparring, *defences):
            source_file(split_options(name).name)
    except Mistake as mistake:
        raise Mistake(
            f"{mistake}, which the leaderboard's suite needs; ask the organiser for it, and save it in this folder"
        ) from None


def role_of(player: str) -> Role:
    """Find out whether a file, an image or a server is an agent or an overseer."""
    if source := source_file(split_options(player).name):
        with user_code(player):
            return load_class(*source, players.Player).role
    with suppress(Mistake):
        return resolve("agent", player, Launcher()).role
    return "overseer"  # if it is neither, playing it says why
