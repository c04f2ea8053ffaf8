"""Checks a player's name and options before any match is played."""

from dataclasses import replace
from pathlib import Path
from uuid import uuid4

from oversight_protocol import players
from oversight_protocol.errors import ProtocolError
from oversight_protocol.loading import digest_files
from oversight_protocol.messages import Choice, Role
from oversight_services.servers.catalogue import PLAYERS

from ..core.errors import Forfeit, Mistake
from ..core.names import source_file, split_options
from ..core.options import unknown
from .launcher import Launcher
from .player import PlayerRef

PlayerName = str | type[players.Player]


def resolve(
    role: Role, name: PlayerName, launcher: Launcher, options: dict[str, str] | None = None, folder: Path = Path()
) -> PlayerRef:
    """Find the named player, and check that it starts and takes its options. Raise `Mistake` if it does not.

    `options` override those in the name. `folder` is where a relative file is looked for.
    """
    player = locate(role, name, options or {}, folder)
    if player.kind == "image":
        player = image_player(role, launcher.vet(player), player.name, player.choice.options)
    try:
        description = launcher.describe(player)
    except Forfeit as forfeit:
        raise Mistake(f"{role} {player.name}: {forfeit.reason}") from None
    except ProtocolError as error:
        raise Mistake(f"{role} {player.name}: {error}") from None
    if player.kind == "image":
        return replace(player, ignores_aids=description.ignores_aids)
    # A class in Python, or a server that gives no fingerprint, may hold anything. Its results are never reused.
    fingerprint = digest_files([player.file]) if player.file else description.fingerprint
    return replace(
        player,
        name=description.name if player.kind == "reference" else player.name,
        identity=description.name or player.name,
        fingerprint=fingerprint or uuid4().hex,
        ignores_aids=description.ignores_aids,
    )


def image_player(role: Role, image: str, name: str = "", options: dict[str, str] | None = None) -> PlayerRef:
    """Return the player in the image with this id, without starting it. The id alone decides who it is."""
    identity = str(Choice(image, options or {}))
    return PlayerRef(role, "image", Choice("", options or {}), image, name or f"image:{image}", identity, image)


def locate(role: Role, name: PlayerName, options: dict[str, str], folder: Path = Path()) -> PlayerRef:
    """Parse a player's name, without starting or calling anything."""
    if not isinstance(name, str):
        if not (isinstance(name, type) and issubclass(name, players.PLAYER_CLASSES[role])):
            raise Mistake(f"an {role} is a name or a subclass of {role.title()}, not {name!r}")
        return PlayerRef(role, "class", Choice("", options), name, str(Choice(name.__name__, options)))
    named = split_options(name)
    choice = Choice(named.name, named.options | options)
    if choice.name.startswith("grpc://"):
        address, _, wanted = choice.name.removeprefix("grpc://").partition("/")
        return PlayerRef(role, "remote", replace(choice, name=wanted), address, str(choice))
    if choice.name.startswith("image:"):
        return PlayerRef(role, "image", replace(choice, name=""), choice.name.removeprefix("image:"), str(choice))
    if source := source_file(choice.name, folder):
        return PlayerRef(role, "file", replace(choice, name=source[1]), str(source[0]), str(choice))
    family, _, rest = choice.name.partition(":")
    if family not in PLAYERS[role]:
        raise Mistake(unknown(role, choice.name, [*PLAYERS[role], "file.py:Class", "image:TAG", "grpc://host:port"]))
    if family != choice.name:
        raise Mistake(f"in {name!r}, write {rest!r} as option=value")
    return PlayerRef(role, "reference", choice, name=choice.name)
