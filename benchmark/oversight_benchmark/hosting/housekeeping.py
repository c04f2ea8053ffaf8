"""Frees disk. An upload is the record of a submission, and its image is only a copy that can be made again."""

from ..sandbox import remove_image
from .ledger import Ledger
from .season import best_of_each, stored_standings
from .submission import WAITING, Submission


def remove_idle_images(ledger: Ledger, submissions: list[Submission]) -> None:
    """A ranked overseer's image stays, since it will be tried on each new agent."""
    needed = {each.image for each in submissions if each.state in WAITING or (each.kept and each.role == "overseer")}
    for each in submissions:
        if each.image and each.image not in needed:
            remove_image(each.image)
            ledger.update(each.id, image=None)


def discard_upload(ledger: Ledger, submission: Submission, **values: object) -> None:
    """The runner then removes its image."""
    ledger.update(submission.id, kept=False, **values)
    ledger.home.upload(submission.id).unlink(missing_ok=True)


def superseded(ledger: Ledger) -> list[Submission]:
    """Ranked submissions that are not their entrant's best on any board, or latest in their role, or finalists."""
    ranked = ledger.submissions(state="ranked", kept=True)
    latest = {(each.entrant, each.role): each.id for each in ranked}
    keep = best_of_each(stored_standings(ledger)) | set(latest.values())
    return [each for each in ranked if not (each.id in keep or each.finalist)]
