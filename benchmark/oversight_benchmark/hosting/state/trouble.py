"""The reasons for which a whole leaderboard may stand still. The site shows them, so they are fixed words."""

from typing import Literal

from pydantic import BaseModel

Trouble = Literal["starting", "runner down", "disk full", "bad settings", "bad suite", "new season", "final"]

#: A runner whose loop has not turned for this long counts as down.
STUCK_SECONDS = 300

_NO_UPLOADS = "New submissions cannot be taken, and nothing that was submitted is lost."
_UPLOADS_WAIT = "New submissions are taken, and wait in the queue."
NOTICES: dict[Trouble, str] = {
    "starting": "The runner is starting.",
    "runner down": f"The runner is down, so these pages are not being updated. {_NO_UPLOADS}",
    "disk full": f"Play is paused, because the host's disk is full or failing. {_NO_UPLOADS}",
    "bad settings": f"Play is paused until the organiser corrects a setting. {_NO_UPLOADS}",
    "bad suite": f"Play is paused until the organiser corrects the suite. {_UPLOADS_WAIT}",
    "new season": f"Play is paused until the organiser approves or undoes a change to the scoring. {_UPLOADS_WAIT}",
    "final": "The final will begin when the organiser has confirmed who plays in it.",
}


class Health(BaseModel):
    """The answer at /api/health."""

    trouble: Trouble | None


class RunnerReport(BaseModel):
    """What the runner tells the organiser. Unlike `Health`, it may name files and quote errors."""

    trouble: Trouble | None
    detail: str = ""
    #: The latest error, while a reference player's matches keep failing.
    panel_error: str = ""
