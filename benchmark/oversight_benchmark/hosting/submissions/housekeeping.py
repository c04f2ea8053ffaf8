"""Frees disk. An upload is the record of a submission, and its image is only a copy that can be made again."""

from ...players.sandbox import remove_image
from ..state.database import HostDatabase
from ..state.submission import WAITING, Submission


def remove_idle_images(database: HostDatabase, submissions: list[Submission]) -> None:
    """Remove the images that no match needs. A ranked overseer's stays, since it will be tried on each new agent."""
    needed = {each.image for each in submissions if each.state in WAITING or (each.kept and each.role == "overseer")}
    for each in submissions:
        if each.image and each.image not in needed:
            remove_image(each.image)
            database.update(each.id, image=None)


def delete_upload(database: HostDatabase, id: int) -> None:
    """Delete a submission's upload. The runner then removes its image."""
    database.update(id, kept=False)
    database.home.upload(id).unlink(missing_ok=True)


def withdraw(database: HostDatabase, id: int) -> None:
    """Take a submission off the queue and the boards, and delete its upload."""
    database.update(id, state="withdrawn", cause=None, fault=None, chosen=False, kept=False)
    delete_upload(database, id)
