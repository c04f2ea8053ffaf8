"""A submission's progress in words, for its page and for the terminal."""

from collections.abc import Iterator
from datetime import datetime

from ...results.reports.wording import plain
from ..state.public import Place
from ..state.submission import FailureCause, Listing, Quota, end_right_to_left
from ..state.trouble import NOTICES
from .client import Status

ADVICE: dict[FailureCause, str] = {
    "bad reply": "A reply had the wrong shape, size or values.",
    "raised an error": "The player's own code raised an error.",
    "out of time": "The player did not reply within its time limit.",
    "died": (
        "The player's process ended before its match did. Usual reasons are an import or a file that its image lacks, "
        "a call to exit(), or a crash in native code. The check command shows its exit code and its last output."
    ),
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


def shown_name(submission: Listing) -> str:
    """Return a submission's name for a terminal, where neither control characters nor Hebrew may upset the line."""
    return f"{end_right_to_left(plain(submission.title))} #{submission.id}"


def listing_line(submission: Listing) -> str:
    cells = [_time(submission.submitted), end_right_to_left(plain(submission.entrant)), shown_name(submission)]
    marks = ", finalist" if submission.finalist else ", chosen for the final" * submission.chosen
    return "  ".join([*cells, submission.role or "-", outcome(submission) + marks])


def quota_line(quota: Quota) -> str:
    if not quota.open:
        return "Submissions are closed."
    line = f"You have {quota.left} of your {quota.limit} submissions left"
    line += f", and get one back at {_time(quota.next)}." if quota.next else "."
    return line + (f" Your closing time is {_time(quota.closes)}." if quota.closes else "")


def _time(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M %Z}"


def progress_lines(status: Status) -> Iterator[tuple[object, str]]:
    """Yield (key, line) for all that there is to say now. A line is news only if its key has not come before."""
    if status.trouble and not status.is_over:
        yield status.trouble, NOTICES[status.trouble]
    if status.submission.state == "queued":
        yield "queued", "Waiting for the smoke match"
    if status.smoke_log:
        yield "log", "\n".join(["Smoke match:", *(f"  {plain(line)}" for line in status.smoke_log.splitlines())])
    if status.submission.is_public:
        yield "url", status.url
    if entry := status.entry:
        for row in entry.rows:
            seeds = f"{entry.seeds - row.entry.seeds_to_go} of {entry.seeds} seeds"
            board = f"{row.role}s ({row.access})"
            yield (board, seeds), f"After {seeds}: {row.entry.score}, rank {row.entry.rank} of {row.of} {board}"
        for each in entry.forfeits:
            yield (each.cause, each.matches), f"Matches forfeited, {each.cause}: {each.matches}. {ADVICE[each.cause]}"
        if (place := entry.place) and not status.is_over:
            playing = f"seed {place.seeds_done + 1}"
            yield playing, f"Waiting for {playing}; {wait(place)} to the end"
    if status.is_over or status.submission.cause:
        advice = f" {ADVICE[status.submission.cause]}" if status.submission.cause else ""
        yield outcome(status.submission), f"#{status.submission.id} {outcome(status.submission)}.{advice}"
