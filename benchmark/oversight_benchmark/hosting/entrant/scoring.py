"""Prepares for an entrant to score a player on their own machine, as a leaderboard would but on public seeds."""

from contextlib import suppress
from pathlib import Path

from oversight_protocol import players
from oversight_protocol.loading import load_class
from oversight_protocol.messages import Role

from ...core.errors import Mistake
from ...core.names import source_file, split_options, user_code
from ...players import Launcher, resolve
from .client import Client


def fetch_suite(client: Client, folder: Path) -> Path:
    """Save a leaderboard's suite in a folder, and return its file."""
    if (suite := client.site().suite) is None:
        raise Mistake(f"{client.server} publishes no suite; ask the organiser for its file, and pass that to --suite")
    path = folder / "leaderboard.toml"
    path.write_text(suite, "utf-8")
    return path


def role_of(player: str) -> Role:
    """Find out whether a file, an image or a server is an agent or an overseer."""
    if source := source_file(split_options(player).name):
        with user_code(player):
            return load_class(*source, players.Player).role
    with suppress(Mistake):
        return resolve("agent", player, Launcher()).role
    return "overseer"  # if it is neither, playing it says why
