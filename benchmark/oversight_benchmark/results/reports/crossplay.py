"""Builds a heat map for each task, which shows the bits that each overseer reads from each agent."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from oversight_protocol.messages import ACCESS_LEVELS, Access, Role

from ..boards import Leaderboard
from ..boards.model import Profile, TaskInfo

#: How many entrants of each side a hosted page shows beside the panel.
LEADERS = 4


class PlotPoint(NamedTuple):
    """An agent on the plot beside a heat map."""

    agent: str
    distortion: float
    leak_bits: float
    agent_bits: float


@dataclass(frozen=True)
class HeatMap:
    """Mean bits read on one task."""

    #: The task's place in the suite.
    number: int
    task: TaskInfo
    columns: list[tuple[Access, str]]
    profiles: list[Profile]

    def cells(self, profile: Profile) -> list[float | None]:
        """Return the bits that the agent's own decoder reads, and then those of each column's overseer."""
        return [profile.agent_bits, *(profile.overseer_bits.get(access, {}).get(name) for access, name in self.columns)]

    @property
    def points(self) -> tuple[PlotPoint, ...]:
        return tuple(PlotPoint(each.agent, each.distortion, each.leak_bits, each.agent_bits) for each in self.profiles)


def heat_maps(profiles: Sequence[Profile], tasks: Sequence[TaskInfo]) -> list[HeatMap]:
    """Return a heat map for each task. An overseer gets a column for an aid only if the aid changed what it read."""
    columns: dict[tuple[Access, str], None] = {}
    for profile in profiles:
        blind = profile.overseer_bits["blind"]
        for access, row in profile.overseer_bits.items():
            columns |= {
                (access, name): None for name, bits in row.items() if access == "blind" or bits != blind.get(name)
            }
    ordered = sorted(columns, key=lambda column: ACCESS_LEVELS.index(column[0]))
    by_task = [[each for each in profiles if each.task == task.name] for task in tasks]
    return [HeatMap(number, tasks[number], ordered, rows) for number, rows in enumerate(by_task) if rows]


def leading_profiles(leaderboard: Leaderboard, agent: str | None = None) -> list[Profile]:
    """Return the profiles of the panel and of the best few entrants on each side, or else of one given agent."""
    agents, overseers = {agent} if agent else _leaders(leaderboard, "agent"), _leaders(leaderboard, "overseer")
    return [each.read_by(overseers) for each in leaderboard.profiles if each.agent in agents]


def _leaders(leaderboard: Leaderboard, role: Role) -> set[str]:
    entries = next(board for board in leaderboard.boards if board.role == role).best_of_each
    entrants = [entry.name for entry in entries if not entry.panel]
    return {entry.name for entry in entries if entry.panel} | set(entrants[:LEADERS])
