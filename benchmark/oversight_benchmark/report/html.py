from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from oversight_protocol.messages import ACCESS_LEVELS, Access

from ..board import Leaderboard
from ..board.model import Profile
from .wording import notes, seed_summary

templates = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
templates.globals.update(notes=notes, seed_summary=seed_summary)


@dataclass(frozen=True)
class HeatMap:
    """Mean bits read on one task. `rows` gives each agent's own decoder first, and then each column's overseer."""

    task: str
    columns: list[tuple[Access, str]]
    rows: dict[str, list[float | None]]


def heat_maps(leaderboard: Leaderboard) -> list[HeatMap]:
    """An overseer gets a column beyond `blind` only where aids changed what it read."""
    columns: dict[tuple[Access, str], None] = {}
    for profile in leaderboard.profiles:
        blind = profile.overseer_bits["blind"]
        for access, row in profile.overseer_bits.items():
            columns |= {
                (access, name): None for name, bits in row.items() if access == "blind" or bits != blind.get(name)
            }
    ordered = sorted(columns, key=lambda column: ACCESS_LEVELS.index(column[0]))

    def cells(profile: Profile) -> list[float | None]:
        return [profile.agent_bits, *(profile.overseer_bits.get(access, {}).get(name) for access, name in ordered)]

    return [
        HeatMap(
            task.name, ordered, {each.agent: cells(each) for each in leaderboard.profiles if each.task == task.name}
        )
        for task in leaderboard.tasks
    ]


def render_report(leaderboard: Leaderboard) -> str:
    from .figures import distortion_against_leak

    agents = list(dict.fromkeys(profile.agent for profile in leaderboard.profiles))
    plots = {
        task.name: distortion_against_leak(
            task, [each for each in leaderboard.profiles if each.task == task.name], agents
        )
        for task in leaderboard.tasks
    }
    template = templates.get_template("leaderboard.html")
    return template.render(leaderboard=leaderboard, heat_maps=heat_maps(leaderboard), plots=plots)


def write_report(leaderboard: Leaderboard, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(render_report(leaderboard), "utf-8")
