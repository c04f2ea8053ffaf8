"""What the organiser may do with submissions."""

from collections import defaultdict
from pathlib import Path

from ...core.errors import Mistake
from ...results.reports.wording import plain
from ..state.database import HostDatabase
from ..state.lineup import asked_lineup
from ..state.season import own
from ..state.standings import best_of_each, final_is_finished, stored_standings
from ..state.submission import Submission
from ..submissions import housekeeping


def logs_of(database: HostDatabase, id: int) -> dict[str, str]:
    """Return a submission's logs by part. All but the smoke match's may hold labels."""
    submission, ranked = database.submission(id), database.home.log(id)
    card = database.card(submission.season or database.fact("season"), own(submission))
    failures = card.forfeits if card else ()
    forfeits = [plain(f"{each.role} {each.player}, {each.matches} matches: {each.reason}") for each in failures]
    return {
        "smoke match": database.smoke_log(id),
        "forfeits": "".join(f"{line}\n" for line in forfeits),
        "ranked matches": ranked.read_text("utf-8") if ranked.exists() else "",
    }


def upload_of(database: HostDatabase, id: int) -> Path:
    """Return the file that an entrant sent. Raise `Mistake` if it is not here whole."""
    if (submission := database.submission(id)).state == "uploading":
        raise Mistake(f"#{id} is still being uploaded")
    if not (submission.kept and database.home.upload(id).exists()):
        raise Mistake(f"the upload of #{id} has been deleted; its entrant can submit it again")
    return database.home.upload(id)


def duplicates(database: HostDatabase) -> list[list[Submission]]:
    """Return each group of submissions that have the same bytes and more than one entrant, oldest first."""
    groups = defaultdict[str, list[Submission]](list)
    for each in database.submissions():
        if each.arrived:  # only then has its digest been checked
            groups[each.sha256].append(each)
    return [group for group in groups.values() if len({each.entrant for each in group}) > 1]


def withdraw(database: HostDatabase, id: int, reopen_final: bool) -> list[str]:
    """Withdraw a submission. Return sentences on what that means for its entrant's place in the final."""
    with database.transaction():
        submission, is_finished = database.submission(id), final_is_finished(database)
        if submission.finalist and submission.is_public:
            _unfreeze(database, id, reopen_final)
        housekeeping.withdraw(database, id)
        if is_finished or not submission.is_public:
            return []
        found, whose = asked_lineup(database), (submission.entrant, submission.role)
        theirs = [
            each.submission for each in found.finalists if (each.submission.entrant, each.submission.role) == whose
        ]
        if not theirs:
            return [f"{submission.entrant} now has no {submission.role} that can play the final."]
        if not (submission.finalist and database.fact("qualifying season")):
            return []
        substitutes = [each for each in theirs if not each.finalist]
        for each in substitutes:
            database.update(each.id, finalist=True, state="running")
        return [f"{each.name} takes its place in the final." for each in substitutes]


def rerun(database: HostDatabase, id: int, reopen_final: bool) -> str:
    """Queue a failed submission's smoke match, or a ranked one's forfeited matches, again. Return what was done."""
    with database.transaction():
        submission = database.submission(id)
        upload_of(database, id)
        if submission.state not in ("failed", "ranked"):
            raise Mistake(f"#{id} is still in the queue; rerun it when it has ended")
        if database.fact("final begun") and not submission.finalist:
            raise Mistake(f"the final has begun, and #{id} is not in it")
        if submission.state == "failed":
            database.conclude_smoke(id, "", state="queued", cause=None, fault=None)
            return f"#{id} will play its smoke match again."
        if database.fact("proposed season"):
            raise Mistake(f"#{id} was ranked under another suite or build, which the runner would need to rerun it")
        card = database.card(database.fact("season"), own(submission))
        if not (forfeits := sum(each.matches for each in card.forfeits) if card else 0):
            raise Mistake(f"#{id} forfeited no match, and the results of its other matches stand")
        _unfreeze(database, id, reopen_final)
        database.update(id, state="running", rerun=True)
        return f"#{id} will play its forfeited matches ({forfeits}) again, on the same seeds."


def prune(database: HostDatabase, dry_run: bool) -> list[Submission]:
    """Delete the uploads of failed and superseded submissions, and return those submissions.

    An entry is superseded unless it is its entrant's best on a board, their latest in its role, or in the final.
    """
    with database.transaction():
        ranked = database.submissions(state="ranked", kept=True)
        keep = set({(each.entrant, each.role): each.id for each in ranked}.values())
        if ranked:
            keep |= best_of_each(stored_standings(database, database.fact("qualifying season")), {e.id for e in ranked})
            keep |= {each.submission.id for each in asked_lineup(database).finalists}
        old = [each for each in ranked if not (each.id in keep or each.finalist or each.chosen)]
        old = sorted([*old, *database.submissions(state="failed", kept=True)], key=lambda each: each.id)
        for each in () if dry_run else old:
            housekeeping.delete_upload(database, each.id)
    return old


def _unfreeze(database: HostDatabase, id: int, reopen_final: bool) -> None:
    if final_is_finished(database):
        if not reopen_final:
            raise Mistake(
                f"#{id} is in the finished final, whose results are frozen; to change them, add --reopen-final"
            )
        database.record("frozen final", None)
