"""Frees disk. An upload is the record of a submission, and its image is only a copy that can be made again."""

from ...players.sandbox import remove_image
from ..state.database import HostDatabase
from ..state.season import best_of_each, stored_standings
from ..state.submission import WAITING, Submission


def remove_idle_images(database: HostDatabase, submissions: list[Submission]) -> None:
    """A ranked overseer's image stays, since it will be tried on each new agent."""
    needed = {each.image for each in submissions if each.state in WAITING or (each.kept and each.role == "overseer")}
    for each in submissions:
        if each.image and each.image not in needed:
            remove_image(each.image)
            database.update(each.id, image=None)


def discard_upload(database: HostDatabase, submission: Submission, **values: object) -> None:
    """The runner then removes its image."""
    database.update(submission.id, kept=False, **values)
    database.home.upload(submission.id).unlink(missing_ok=True)


def superseded(database: HostDatabase) -> list[Submission]:
    """Ranked submissions that are not their entrant's best on any board, or latest in their role, or finalists."""
    ranked = database.submissions(state="ranked", kept=True)
    latest = {(each.entrant, each.role): each.id for each in ranked}
    keep = best_of_each(stored_standings(database)) | set(latest.values())
    return [each for each in ranked if not (each.id in keep or each.finalist)]
