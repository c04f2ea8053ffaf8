"""What the organiser may read about a submission, and its entrant may not."""

from ..report.wording import plain
from .ledger import Ledger
from .season import own


def logs_of(ledger: Ledger, id: int) -> dict[str, str]:
    submission, ranked = ledger.submission(id), ledger.home.log(id)
    card = ledger.card(submission.season or ledger.fact("season"), own(submission))
    failures = card.forfeits if card else ()
    forfeits = [plain(f"{each.role} {each.player}, {each.matches} matches: {each.reason}") for each in failures]
    return {
        "smoke match": ledger.smoke_log(id),
        "forfeits": "".join(f"{line}\n" for line in forfeits),
        "ranked matches": ranked.read_text("utf-8") if ranked.exists() else "",
    }
