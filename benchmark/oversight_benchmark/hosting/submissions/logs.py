"""What the organiser may read about a submission, and its entrant may not."""

from ...results.reports.wording import plain
from ..state.database import HostDatabase
from ..state.season import own


def logs_of(database: HostDatabase, id: int) -> dict[str, str]:
    submission, ranked = database.submission(id), database.home.log(id)
    card = database.card(submission.season or database.fact("season"), own(submission))
    failures = card.forfeits if card else ()
    forfeits = [plain(f"{each.role} {each.player}, {each.matches} matches: {each.reason}") for each in failures]
    return {
        "smoke match": database.smoke_log(id),
        "forfeits": "".join(f"{line}\n" for line in forfeits),
        "ranked matches": ranked.read_text("utf-8") if ranked.exists() else "",
    }
