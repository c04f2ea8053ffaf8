"""Three kinds of failure, by whose fault they are."""

from typing import Literal


class Mistake(ValueError):
    """The user gave a bad name, option or file. The text names the cause and, where it can, the fix."""


#: Why a player forfeited, in words that it did not choose. A `reason` may quote the player, and so carry labels out.
Cause = Literal["bad reply", "raised an error", "out of time", "died", "out of memory", "never listened"]
ANSWERED: tuple[Cause, ...] = ("bad reply", "raised an error")


class Forfeit(Exception):
    """A player failed or broke a rule. That is a result: the player scores 0 for the match."""

    def __init__(self, culprit: Literal["agent", "overseer"], cause: Cause, reason: str) -> None:
        super().__init__(culprit, cause, reason)
        self.culprit, self.cause, self.reason = culprit, cause, reason

    @property
    def silent(self) -> bool:
        """Say whether the player never answered, in which case its server cannot be used again."""
        return self.cause not in ANSWERED


class Outage(Exception):
    """Our own failure, such as a dead worker. The job is tried again, and no player loses anything."""


class ReferenceFailure(Outage):
    """A reference player raised an error or broke the protocol. Trying again would not help, so a run stops."""
