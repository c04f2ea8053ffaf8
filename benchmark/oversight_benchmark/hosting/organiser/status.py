"""Tells the organiser how the host is doing, and what it needs from them."""

from collections import Counter
from collections.abc import Mapping

from ...core.errors import Mistake
from ...execution.suite import read_suite
from ..state.database import HostDatabase
from ..state.home import MIN_FREE_BYTES
from ..state.lineup import asked_lineup
from ..state.policy import Policy
from ..state.season import hosted_suite
from ..state.standings import final_is_finished
from ..submissions.service import SPARE_DISK_BYTES


def summary(database: HostDatabase) -> dict[str, object]:
    states = Counter(each.state for each in database.submissions())
    return {
        "season": database.fact("season"),
        "final": _final_stage(database),
        "entrants": len(database.entrants()),
        "submissions": ", ".join(f"{count} {state}" for state, count in states.items()) or "none",
        "free disk": f"{database.home.free_bytes() / 1e9:,.1f} GB",
    }


def problems(database: HostDatabase, environment: Mapping[str, str]) -> list[str]:
    """Return a sentence for each thing that stops the host from working, with its remedy."""
    found = []
    try:
        read_suite(hosted_suite(Policy.read(environment).suite, database))
    except Mistake as mistake:
        found.append(f"Correct this, and run `docker compose up --detach` again: {mistake}")
    if (free := database.home.free_bytes()) < SPARE_DISK_BYTES:
        stopped = "Play is paused and uploads are refused" if free < MIN_FREE_BYTES else "Uploads are refused"
        found.append(f"{stopped} for lack of disk. `oversight host prune` deletes old uploads.")
    if database.fact("proposed season") and not (database.fact("accepted season") or final_is_finished(database)):
        found.append("Play is paused, because the scoring has changed. See `oversight host new-season --dry-run`.")
    if _final_stage(database) == "called":
        agreed = database.fact("final without") or ()
        if any(each.entry not in agreed for each in asked_lineup(database).left_out):
            found.append("The final waits, because it would now leave someone out. Run `oversight host final` again.")
    if held := [f"#{each.id}" for each in database.submissions(fault="organiser")]:
        found.append(f"A fault of the host's holds up {', '.join(held)}. `docker compose logs runner` says which.")
    return found


def _final_stage(database: HostDatabase) -> str:
    if database.fact("final begun"):
        return "finished" if final_is_finished(database) else "being played"
    return "called" if database.fact("final asked") else "not called"
