"""Tells the organiser how the host is doing, and what it needs from them."""

import time
from collections import Counter
from collections.abc import Mapping

from ...core.errors import Mistake
from ...execution.suite import read_suite
from ..state.database import HostDatabase
from ..state.home import MIN_FREE_BYTES, Home
from ..state.lineup import asked_lineup
from ..state.policy import Policy
from ..state.season import hosted_suite
from ..state.standings import final_is_finished
from ..state.trouble import STUCK_SECONDS, RunnerReport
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
    found, report = [], _runner_report(database.home)
    # Only the runner loads the suite's tasks and players, so it finds mistakes that reading the file does not.
    mistake = report.detail if report.trouble in ("bad settings", "bad suite") else ""
    try:
        read_suite(hosted_suite(Policy.read(environment).suite, database))
    except Mistake as error:
        mistake = str(error)
    if mistake:
        found.append(f"Correct this, and run `docker compose up --detach` again: {mistake}")
    if report.trouble in ("runner down", "starting"):
        found.append(report.detail or "The runner is starting, and has not loaded the suite yet. Ask again soon.")
    if report.panel_error:
        found.append(f"A reference player's matches keep failing, and are tried again: {report.panel_error}")
    if (free := database.home.free_bytes()) >= MIN_FREE_BYTES and report.trouble == "disk full":
        found.append(f"Play is paused: {report.detail}")
    if free < SPARE_DISK_BYTES:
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


def _runner_report(home: Home) -> RunnerReport:
    """Return what the runner last said of itself, or else that it is down."""
    if not home.is_in_use():
        detail = "The runner is down. See `docker compose logs runner`, and start it with `docker compose up --detach`."
    elif not home.report.exists():
        return RunnerReport(trouble="starting")
    elif (silent := time.time() - home.report.stat().st_mtime) > STUCK_SECONDS:
        detail = f"The runner has done nothing for {silent / 60:.0f} minutes. See `docker compose logs runner`."
    else:
        return RunnerReport.model_validate_json(home.report.read_bytes())
    return RunnerReport(trouble="runner down", detail=detail)


def _final_stage(database: HostDatabase) -> str:
    if database.fact("final begun"):
        return "finished" if final_is_finished(database) else "being played"
    return "called" if database.fact("final asked") else "not called"
