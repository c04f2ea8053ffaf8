"""From a player's name to a connection.

`enrol` turns a name into a `Player`, which can be sent to any worker. `Venue.connect` finds or starts its server.
"""

from .enrolment import PlayerName, enrol, image_player
from .player import Player
from .venue import Venue

__all__ = ["Player", "PlayerName", "Venue", "enrol", "image_player"]
