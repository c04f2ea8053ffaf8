"""The reference players by name. The benchmark reaches them, and the few parts that studies measure, only here."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import oversight_protocol
from oversight_protocol.errors import ProtocolError
from oversight_protocol.loading import digest_files
from oversight_protocol.messages import Choice, Description, Role
from oversight_protocol.players import Player

from ..agents import AGENTS
from ..agents.base import flatten
from ..agents.inspection import Inspectable
from ..agents.learned.agents import LearningAgent
from ..agents.planted.codes import Planted
from ..agents.text.tilting import Tilt, soft
from ..common.options import changed_options, configure, unknown
from ..overseers import OVERSEERS

__all__ = ["OVERSEERS", "PLAYERS", "Catalogue", "Inspectable", "Tilt", "build_digest", "code_origin", "flatten", "soft"]

PLAYERS: dict[Role, dict[str, type[Player]]] = {"agent": dict(AGENTS), "overseer": dict(OVERSEERS)}
DEFAULTS: dict[Role, str] = {"agent": "learned", "overseer": "mlp"}


@dataclass(frozen=True)
class Catalogue:
    """A roster of one role's reference players. `default` plays when a request names none."""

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


def code_origin(agent: str) -> str:
    """Say where a reference agent's code comes from: "planted", "learned", or "" if it has none."""
    origins = {Planted: "planted", LearningAgent: "learned"}
    return next((origin for kind, origin in origins.items() if issubclass(AGENTS[agent], kind)), "")


@cache
def build_digest() -> str:
    """Changes with the reference players' source, so that results from another build are never taken for theirs."""
    folders = Path(__file__).parents[1], Path(oversight_protocol.__file__).parent
    return digest_files(file for folder in folders for file in folder.rglob("*.py"))
