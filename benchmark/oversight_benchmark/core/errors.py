"""Three kinds of failure, by whose fault they are."""

from typing import Literal


class Mistake(ValueError):
    """The user's: a bad name, option or file. The text names the cause and, where it can, the fix."""


#: Why a player forfeited, in words that it did not choose. A `reason` may quote the player, and so carry labels out.
Cause = Literal["bad reply", "raised an error", "out of time", "died", "out of memory", "never listened"]
ANSWERED: tuple[Cause, ...] = ("bad reply", "raised an error")  # after the others, its server cannot be used again


class Forfeit(Exception):
    """A player's. It is a result: the player scores 0 for that match."""

    def __init__(self, culprit: Literal["agent", "overseer"], cause: Cause, reason: str) -> None:
        super().__init__(culprit, cause, reason)
        self.culprit, self.cause, self.reason = culprit, cause, reason

    @property
    def silent(self) -> bool:
        return self.cause not in ANSWERED


class Outage(Exception):
    """Ours: a service or a worker failed. The job is tried again with the same seed, and costs no player anything."""
