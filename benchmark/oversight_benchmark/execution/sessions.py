"""A worker may outlive the run that it works for. What it loaded for that run must not serve the next."""

from oversight_protocol.loading import forget_files
from oversight_services.common.recorder import recorder

from ..players.processes import warm

_current: list[str] = []


def join_session(session: str) -> None:
    """Call this on a worker before each job, with a name that is new for each run."""
    if _current != [session]:
        _current[:] = [session]
        warm.stop()
        forget_files()
        recorder.inputs = {}
