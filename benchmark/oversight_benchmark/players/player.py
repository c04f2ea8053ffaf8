"""A player before it runs, and a connection to it while it does."""

from dataclasses import dataclass
from typing import Literal

from oversight_protocol import players
from oversight_protocol.client import Endpoint
from oversight_protocol.messages import Choice, Role


@dataclass(frozen=True)
class PlayerRef:
    role: Role
    kind: Literal["reference", "file", "remote", "class", "image"]
    #: What its server is asked for. A file's class is `choice.name`.
    choice: Choice
    #: The file's path, the server's address, the class, or the image's id.
    source: str | type[players.Player] = ""
    #: How boards show it.
    name: str = ""
    #: Seeds its matches, so that no two agents meet the same rows. It is the same over every transport.
    identity: str = ""
    #: Changes when its play may have, so that stored results are not reused.
    fingerprint: str = ""
    ignores_aids: bool = False


@dataclass(frozen=True)
class Connection:
    """A running server, and which of its players to ask for."""

    endpoint: Endpoint
    choice: Choice
