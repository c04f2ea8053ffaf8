"""Limits how often an entrant may submit, because each published score tells a little about the labels."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from werkzeug.exceptions import TooManyRequests

from ..state.submission import WAITING, Submission

DAY = timedelta(days=1)
#: A submission that ends before any ranked match learns nothing, so only this looser limit counts it.
TRIES_PER_QUOTA = 5
#: An offer that is never sent costs only a row in the database.
OFFERS_PER_QUOTA = 40


@dataclass(frozen=True)
class Allowance:
    """One limit, and the times at which it was used in the last 24 hours, oldest first."""

    what: str
    limit: int
    used: list[datetime]

    @property
    def left(self) -> int:
        return max(0, self.limit - len(self.used))

    @property
    def next(self) -> datetime | None:
        """The first whole minute at which more is left than now."""
        return (self.used[-self.limit :][0] + DAY + timedelta(minutes=1)).replace(second=0) if self.used else None

    def check(self) -> None:
        if not self.left:
            when = f"{self.next:%Y-%m-%d %H:%M} UTC"
            raise TooManyRequests(f"you have used your {self.what} for 24 hours ({self.limit}); the next is at {when}")


def upload_allowances(theirs: list[Submission], quota: int) -> list[Allowance]:
    """Return the limits on one entrant's uploads. An upload counts only once all of it has arrived."""
    counted = [each.arrived for each in theirs if each.role or each.state in WAITING]
    return [
        Allowance("submissions", quota, _recent(counted)),
        Allowance("tries", TRIES_PER_QUOTA * quota, _recent([each.arrived for each in theirs])),
    ]


def offer_allowance(theirs: list[Submission], quota: int) -> Allowance:
    return Allowance("offers", OFFERS_PER_QUOTA * quota, _recent([each.submitted for each in theirs]))


def _recent(times: list[datetime | None]) -> list[datetime]:
    since = datetime.now(UTC) - DAY
    return sorted(time for time in times if time and time > since)
