"""What the organiser may read about a submission, and its entrant may not."""

from ..report.wording import plain
from .ledger import Ledger


def logs_of(ledger: Ledger, id: int) -> dict[str, str]:
    submission, ranked = ledger.submission(id), ledger.home.log(id)
    cards = ledger.cards(submission.season or ledger.fact("season"))
    forfeits = [
        plain(f"{failure.role} {failure.player}, {failure.matches} matches: {failure.reason}")
        for pairing, card in cards.items()
        if submission.name in pairing
        for failure in card.forfeits
    ]
    return {
        "smoke match": ledger.smoke_log(id),
        "forfeits": "".join(f"{line}\n" for line in forfeits),
        "ranked matches": ranked.read_text("utf-8") if ranked.exists() else "",
    }
