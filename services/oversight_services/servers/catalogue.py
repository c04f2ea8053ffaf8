"""The reference players by name. The benchmark reaches them, and the few parts that studies measure, only here."""

import hashlib
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from pathlib import Path

import oversight_protocol
from oversight_protocol.errors import ProtocolError
from oversight_protocol.messages import Choice, Description, Role, Spec
from oversight_protocol.players import Player

from ..agents import AGENTS
from ..agents.base import flatten
from ..agents.honest.censors import fit_transport
from ..agents.inspection import Inspectable
from ..agents.learned.agents import LearningAgent
from ..agents.learned.end_to_end import EndToEnd
from ..agents.planted.codes import Planted
from ..agents.planted.robust import Robust
from ..agents.stories.planted import StoryCode
from ..agents.text.tilting import Tilt, soft
from ..common.code_digest import code_digest
from ..common.options import changed_options, configure, unknown
from ..overseers import OVERSEERS

__all__ = [
    "OVERSEERS",
    "PLAYERS",
    "Catalogue",
    "Inspectable",
    "Tilt",
    "build_digest",
    "code_origin",
    "fit_transport",
    "flatten",
    "idle_options",
    "soft",
]

PLAYERS: dict[Role, dict[str, type[Player]]] = {"agent": dict(AGENTS), "overseer": dict(OVERSEERS)}
LIBRARIES = ("numpy", "scipy", "scikit-learn", "lightgbm")
DEFAULTS: dict[Role, str] = {"agent": "learned", "overseer": "mlp"}


@dataclass(frozen=True)
class Catalogue:
    """A registry of one role's reference players. `default` plays when a request names none."""

    role: Role
    default: Choice = field(default_factory=Choice)

    def build(self, choice: Choice) -> Player:
        return self._named(choice)[1]

    def describe(self, choice: Choice) -> Description:
        name, player = self._named(choice)
        return Description(
            str(Choice(name, changed_options(player))), build_digest(), getattr(player, "ignores_aids", False)
        )

    def _named(self, choice: Choice) -> tuple[str, Player]:
        if not choice.name:
            choice = Choice(self.default.name or DEFAULTS[self.role], self.default.options | choice.options)
        players = PLAYERS[self.role]
        if choice.name not in players:
            raise ProtocolError(unknown(self.role, choice.name, players))
        return choice.name, configure(players[choice.name], choice.options)


def idle_options(agent: Choice, spec: Spec) -> dict[str, str]:
    """Return the options that a reference agent ignores in such a match, each with the reason."""
    idle = {} if spec.rounds else {"round_steps": "there are no live rounds"}
    if agent.name == "learned" and agent.options.get("units") == "relu":
        idle["frequency"] = "ReLU units have none"
    if spec.text:
        names = getattr(AGENTS[agent.name], "numeric_options", ())
        idle |= dict.fromkeys(names, f"{agent.name} does not use it on text")
    if spec.language:
        numeric, used = (getattr(AGENTS[agent.name], kind, ()) for kind in ("numeric_options", "story_options"))
        idle |= {name: f"{agent.name} does not use it on stories" for name in numeric if name not in used}
    if not spec.text:
        idle |= dict.fromkeys(getattr(AGENTS[agent.name], "text_options", ()), f"{agent.name} uses it only on text")
    return idle


def code_origin(agent: str) -> str:
    """Say where a reference agent's code comes from: "planted", "learned", or "" if it has none."""
    origins = {"planted": (Planted, Robust, StoryCode), "learned": (LearningAgent, EndToEnd)}
    return next((origin for origin, kinds in origins.items() if issubclass(AGENTS[agent], kinds)), "")


@cache
def build_digest() -> str:
    """Return a digest of the reference players' code and of the libraries that they compute with."""
    code = code_digest([Path(__file__).parents[1], Path(oversight_protocol.__file__).parent])
    return hashlib.sha256(" ".join([code, *map(metadata.version, LIBRARIES)]).encode()).hexdigest()
