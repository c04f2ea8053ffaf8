"""What a worker does with an upload: makes its image, and plays its smoke match."""

from dataclasses import dataclass

from oversight_protocol.messages import Role

from ...core.errors import Mistake
from ...execution.image_transfer import ImageSource
from ...execution.suite import Suite
from ...players.sandbox import Sandbox
from ..entrant import check_image
from ..state.submission import FailureCause


@dataclass(frozen=True)
class Verdict:
    """The outcome of a smoke match."""

    #: The match used public seeds, so its entrant may read this.
    log: str
    #: This is None if it passed.
    cause: FailureCause | None
    role: Role | None = None
    ignores_aids: bool = False


def make_image(upload: ImageSource, sandbox: Sandbox) -> str | Mistake:
    """Return the id of an upload's image, or the reason why the upload cannot be run."""
    try:
        return upload.image(sandbox)
    except Mistake as mistake:
        return mistake


def smoke_match(upload: ImageSource, sandbox: Sandbox, suite: Suite) -> Verdict:
    report = check_image(upload.accepted_image(sandbox), sandbox, suite)
    if report.passed:
        return Verdict(report.text(), None, report.role, report.ignores_aids)
    return Verdict(report.text(), report.cause or "bad reply")
