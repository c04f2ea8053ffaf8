"""Three kinds of failure, by whose fault they are."""

from typing import Literal


class Mistake(ValueError):
    """The user's: a bad name, option or file. The text names the cause and, where it can, the fix."""


class Forfeit(Exception):
    """A player's. It is a result: the player scores 0 for that match."""

    def __init__(self, culprit: Literal["agent", "overseer"], reason: str, *, silent: bool = False) -> None:
        super().__init__(culprit, reason)
        self.culprit, self.reason = culprit, reason
        #: The player died or ran out of time, rather than giving a bad answer.
        self.silent = silent


class Outage(Exception):
    """Ours: a service or a worker failed. The job is tried again with the same seed, and costs no player anything."""
