"""The trusted side: tasks, the referee, and everything that turns matches into boards.

`match` plays one match, `run` plays a suite and `audit` tests your own data, as the commands of those names do.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .audits import Audit, audit
    from .core.errors import Mistake, Outage
    from .execution.matches import match
    from .game.defences import Defence
    from .game.incentives import Incentive
    from .results.runs import run
    from .studies import study
    from .tasks import Task

__all__ = ["Audit", "Defence", "Incentive", "Mistake", "Outage", "Task", "audit", "match", "run", "study"]

_HOMES = {
    "Audit": "audits",
    "Defence": "game.defences",
    "Incentive": "game.incentives",
    "Mistake": "core.errors",
    "Outage": "core.errors",
    "Task": "tasks",
    "audit": "audits",
    "match": "execution.matches",
    "run": "results.runs",
    "study": "studies",
}


def __getattr__(name: str) -> Any:
    # Lazy, because `oversight --help` imports this package and must not wait for numpy.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
