"""An entrant's tools. `new_player` writes a player's folder, and `check` tries a player as a leaderboard would.

`check_image` is the part of the check that decides admission. A hosted leaderboard runs it as the smoke match.
"""

from .checks import check, check_image
from .findings import Finding, Report
from .scaffold import new_player
from .sources import candidate

__all__ = ["Finding", "Report", "candidate", "check", "check_image", "new_player"]
