"""A submission's progress in words, for its page and for the terminal."""

from collections.abc import Iterator

from ..report.wording import plain
from .client import Status
from .public import Place
from .submission import Listing, Trouble

ADVICE: dict[Trouble, str] = {
    "bad reply": "A reply had the wrong shape, size or values.",
    "raised an error": "The player's own code raised an error.",
    "out of time": "The player did not reply within its time limit.",
    "died": "The player's process ended in the middle of a match.",
    "out of memory": "The player passed its memory limit, in which its files in /tmp count too.",
    "never listened": "The player did not serve gRPC at $OVERSIGHT_ADDRESS in time.",
    "bad upload": "The upload is not an image that this host can run.",
    "upload never finished": "The upload stopped before its end.",
    "a service failed": "It is tried again on the same seeds, and this costs the entrant nothing.",
}


def outcome(submission: Listing) -> str:
    if not submission.cause:
        return submission.state
    state = "held up" if submission.fault == "organiser" else submission.state
    return f"{state}: {submission.cause} (the {submission.fault}'s fault)"


def wait(place: Place) -> str:
    hours, minutes = divmod(place.minutes_left, 60)
    if hours:
        return f"about {hours} h {minutes} min"
    return f"about {minutes} min" if minutes > 1 else "under a minute"


def listing_line(submission: Listing) -> str:
    when = f"{submission.submitted:%Y-%m-%d %H:%M}"
    return plain(f"{when}  {submission.entrant}  {submission.name}  {submission.role or '-'}  {outcome(submission)}")


def narrate(status: Status) -> Iterator[str]:
    """All that there is to say now. Whoever prints it leaves out what has been said."""
    yield status.url
    if status.smoke_log:
        yield "\n".join(["Smoke match:", *(f"  {plain(line)}" for line in status.smoke_log.splitlines())])
    if entry := status.entry:
        if entry.place and not status.is_over:
            yield plain(f"In the queue: {entry.place.stage}, {wait(entry.place)} to go")
        for row in entry.rows:
            seeds = f"{entry.seeds - row.entry.seeds_to_go} of {entry.seeds} seeds"
            board = "agents" if row.role == "agent" else f"overseers ({row.access})"
            yield f"After {seeds}: {row.entry.score}, rank {row.entry.rank} of {row.of} {board}"
        for failure in entry.forfeits:
            yield f"It forfeited {failure.matches} matches: {failure.cause}. {ADVICE[failure.cause]}"
    if status.is_over or status.submission.cause:
        advice = f" {ADVICE[status.submission.cause]}" if status.submission.cause else ""
        yield f"#{status.submission.id} {outcome(status.submission)}.{advice}"
