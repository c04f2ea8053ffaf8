"""From a player's name to a connection.

`resolve` turns a name into a `PlayerRef`, which any worker can be sent. `Launcher.connect` finds or starts its server.
"""

from .launcher import Launcher
from .player import Connection, PlayerRef
from .resolving import PlayerName, image_player, resolve

__all__ = ["Connection", "Launcher", "PlayerName", "PlayerRef", "image_player", "resolve"]
