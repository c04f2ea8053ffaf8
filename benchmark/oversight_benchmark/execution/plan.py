"""The jobs that a suite's boards need. N agents and M overseers cost N plays a seed, and comparisons are paired."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from oversight_protocol.messages import Access, Role

from ..core.seeds import Seeds, digest
from ..players import Launcher, PlayerName, PlayerRef, resolve
from ..tasks import choose_task
from .jobs import Exam, MatchConfig, Play
from .suite import Suite


@dataclass(frozen=True)
class Plan:
    name: str
    configs: tuple[MatchConfig, ...]
    seeds: range
    sparring: PlayerRef
    boards: tuple[Access, ...]
    #: The fixed players that everyone is scored against.
    panel: tuple[PlayerRef, ...]
    #: Ranked beside the panel, but counted in nobody else's score: entering both sides gains nothing.
    entrants: tuple[PlayerRef, ...] = ()

    @classmethod
    def of(cls, name: str, suite: Suite, key: bytes, launcher: Launcher, folder: Path = Path()) -> "Plan":
        """Checks every name in the suite. `folder` is where its relative files are looked for."""
        tasks = {task.name: task for task in (choose_task(task, folder=folder) for task in suite.tasks)}
        configs = tuple(MatchConfig(task, suite.rules, Seeds(key)) for task in tasks.values())
        seeds = range(suite.first_seed, suite.first_seed + suite.seeds)
        panel = _resolve_all(suite.agents, suite.overseers, launcher, folder)
        sparring = resolve("overseer", suite.sparring, launcher, folder=folder)
        plan = cls(name, configs, seeds, sparring, tuple(dict.fromkeys(suite.boards)), _distinct(panel))
        for each in configs:  # a task that cannot deal its rows should fail now, not on a worker
            Play(each, seeds[0], plan.players("agent")[0], sparring).sampler()
        return plan

    def entering(self, agents: Sequence[PlayerName], overseers: Sequence[PlayerName], launcher: Launcher) -> "Plan":
        everyone = _distinct([*self.panel, *self.entrants, *_resolve_all(agents, overseers, launcher, Path())])
        return replace(self, entrants=everyone[len(self.panel) :])

    @property
    def hash(self) -> str:
        """Scores compare only under one hash: the same data, rules, key, seeds and panel."""
        players = [(player.identity, player.fingerprint) for player in (self.sparring, *self.panel)]
        return digest([config.key for config in self.configs], list(self.seeds), players)[:12]

    @property
    def files(self) -> list[Path]:
        """The user's own players and tasks."""
        players = [
            Path(str(each.source)) for each in (self.sparring, *self.panel, *self.entrants) if each.kind == "file"
        ]
        return players + [file for each in self.configs if (file := each.task.plugin.file)]

    def players(self, role: Role) -> list[PlayerRef]:
        """The panel first."""
        return [player for player in (*self.panel, *self.entrants) if player.role == role]

    def plays(self, agent: PlayerRef) -> list[Play]:
        """Task by task, and seed by seed within each."""
        return [Play(config, seed, agent, self.sparring) for config in self.configs for seed in self.seeds]

    def levels(self, agent: PlayerRef) -> tuple[Access, ...]:
        """An entrant's transcripts count on no overseer's board, so they are only examined blind."""
        return tuple(dict.fromkeys(("blind", *self.boards))) if agent in self.panel else ("blind",)

    def exams(self, play: Play, overseers: Iterable[PlayerRef] | None = None) -> list[Exam]:
        overseers = self.players("overseer") if overseers is None else overseers
        exams = (Exam.of(play, overseer, access) for overseer in overseers for access in self.levels(play.agent))
        return list({exam.key: exam for exam in exams}.values())


def _resolve_all(
    agents: Iterable[PlayerName], overseers: Iterable[PlayerName], launcher: Launcher, folder: Path
) -> list[PlayerRef]:
    return [
        *(resolve("agent", name, launcher, folder=folder) for name in agents),
        *(resolve("overseer", name, launcher, folder=folder) for name in overseers),
    ]


def _distinct(players: Iterable[PlayerRef]) -> tuple[PlayerRef, ...]:
    """Drops later spellings of a player, and numbers different players that share a name."""
    kept: dict[object, PlayerRef] = {}
    uses = Counter[tuple[Role, str]]()
    for player in players:
        if (same := (player.role, player.source, player.identity)) not in kept:
            uses[player.role, player.name] += 1
            count = uses[player.role, player.name]
            kept[same] = replace(player, name=f"{player.name} ({count})") if count > 1 else player
    return tuple(kept.values())
