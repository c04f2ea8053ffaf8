"""A player before it runs, and a connection to it while it does."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from oversight_protocol import players
from oversight_protocol.client import Endpoint
from oversight_protocol.messages import Choice, Role
from oversight_services.common.inputs import Inputs


@dataclass(frozen=True)
class PlayerRef:
    """Says which player is meant and where it is, in a form that can be sent to a worker."""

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

    @property
    def file(self) -> Path | None:
        """The user's Python file that it comes from, if there is one."""
        return Path(str(self.source)) if self.kind == "file" else None


@dataclass(frozen=True)
class Connection:
    """A running server, and which of its players to ask for."""

    endpoint: Endpoint
    choice: Choice
    #: Returns what the player has read so far, if it comes from a user's file.
    inputs: Callable[[], Inputs] = dict
