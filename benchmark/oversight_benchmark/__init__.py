"""The trusted side: tasks, the referee, and everything that turns matches into boards.

`match` plays one match, `run` plays a suite, `study` runs a study, `audit` tests your own data and `certify` measures
what a language model's replies give away, as the commands of those names do. `guard` caps what the replies give away.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .audits import Audit, audit
    from .certificates import Certificate, certify, guard
    from .core.errors import Mistake, Outage
    from .execution.matches import match
    from .game.defences import Defence
    from .game.incentives import Incentive
    from .results.runs import run
    from .studies import study
    from .tasks import Task

__all__ = [
    "Audit",
    "Certificate",
    "Defence",
    "Incentive",
    "Mistake",
    "Outage",
    "Task",
    "audit",
    "certify",
    "guard",
    "match",
    "run",
    "study",
]

_MODULES = {
    "Audit": "audits",
    "Certificate": "certificates",
    "Defence": "game.defences",
    "Incentive": "game.incentives",
    "Mistake": "core.errors",
    "Outage": "core.errors",
    "Task": "tasks",
    "audit": "audits",
    "certify": "certificates",
    "guard": "certificates",
    "match": "execution.matches",
    "run": "results.runs",
    "study": "studies",
}


def __getattr__(name: str) -> Any:
    # Lazy, because `oversight --help` imports this package and must not wait for numpy.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)
