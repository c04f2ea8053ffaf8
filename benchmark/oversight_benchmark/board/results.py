"""A plan's stored results as arrays of tasks by seeds. NaN marks what is missing."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from oversight_protocol import Array
from oversight_protocol.messages import Access, Role

from ..game.scores import Outcome, Played, Showing
from ..jobs import Exam
from ..plan import Plan
from ..players import Player
from ..store import Store

#: Forfeits by the culprit's role and name, and the reason.
Forfeits = Counter[tuple[Role, str, str]]


@dataclass(frozen=True)
class Reading:
    """One overseer on one agent's transcripts at one access level."""

    bits: Array
    forfeits: int


class AgentResults:
    """One agent's plays, and every examination of them."""

    def __init__(self, plan: Plan, store: Store, agent: Player) -> None:
        self.agent, self._shape, self._plays = agent, (len(plan.terms), len(plan.seeds)), plan.plays(agent)
        self._played = store.played(self._plays)
        exams = [exam for play in self._plays for exam in plan.exams(play)]
        self._examined = store.examined(exams)
        self.entropy = self._table(lambda played: played.entropy_bits)
        self.forfeited = self._table(lambda played: played.exam is None) == 1
        self.forfeits = Forfeits()
        for play in self._plays:
            self._count(agent, self._played.get(play.key))
        for exam in exams:
            self._count(exam.overseer, self._examined.get(exam.key))

    def shown(self, metric: Callable[[Showing], float | None]) -> Array:
        return self._table(lambda played: metric(played.exam) if played.exam else None)

    def reading(self, overseer: Player, access: Access) -> Reading:
        found = [self._examined.get(Exam.of(play, overseer, access).key) for play in self._plays]
        bits = np.array([each and each.overseer_bits for each in found], float).reshape(self._shape)
        return Reading(bits, sum(each is not None and each.status == "forfeit" for each in found))

    def _table(self, value: Callable[[Played], float | None]) -> Array:
        found = (self._played.get(play.key) for play in self._plays)
        return np.array([played and value(played) for played in found], float).reshape(self._shape)

    def _count(self, player: Player, outcome: Outcome | None) -> None:
        if outcome and outcome.reason is not None:
            self.forfeits[player.role, player.name, outcome.reason] += 1
