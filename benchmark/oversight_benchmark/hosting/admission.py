"""What a worker does with an upload: makes its image, and plays its smoke match."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from oversight_protocol.messages import Role

from ..entrant import check_image
from ..errors import Mistake
from ..sandbox import Sandbox, image_id, load_image, script_image
from ..suite import Suite
from .submission import Submission, Trouble


@dataclass(frozen=True)
class Verdict:
    #: From public seeds, so its entrant may read it.
    log: str
    #: None if it passed.
    cause: Trouble | None
    role: Role | None = None
    ignores_aids: bool = False


def make_image(submission: Submission, upload: Path, sandbox: Sandbox) -> str | Mistake:
    """Does nothing if the engine still has it."""
    if submission.image:
        with suppress(Mistake):
            return image_id(submission.image)
    try:
        return (script_image if submission.kind == "file" else load_image)(upload, sandbox)
    except Mistake as mistake:
        return mistake


def smoke_match(image: str, sandbox: Sandbox, suite: Suite) -> Verdict:
    report = check_image(image, sandbox, suite)
    if report.passed:
        return Verdict(report.text(), None, report.role, report.ignores_aids)
    return Verdict(report.text(), report.cause or "bad reply")
