"""Works out the matches that a suite's boards need.

Each agent plays once for each task and seed, and every overseer is examined on that same transcript. So N agents and M
overseers cost N plays for each seed, and comparisons between overseers are paired.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from oversight_protocol.messages import Access, Role

from ..core.seeds import digest
from ..game.defences import DefenceNames
from ..players import Launcher, PlayerName, PlayerRef, resolve
from .idle_settings import refuse_idle_settings
from .jobs import Exam, MatchConfig, Play
from .suite import Suite

BLIND: tuple[Access, ...] = ("blind",)


@dataclass(frozen=True)
class Plan:
    """A suite with every name resolved, and any entrants."""

    name: str
    configs: tuple[MatchConfig, ...]
    seeds: range
    sparring: PlayerRef
    boards: tuple[Access, ...]
    #: The fixed players that everyone is scored against.
    panel: tuple[PlayerRef, ...]
    #: Ranked beside the panel, but counted in nobody else's score: entering both sides gains nothing.
    entrants: tuple[PlayerRef, ...] = ()
    agent_boards: tuple[Access, ...] = BLIND

    @classmethod
    def of(
        cls,
        name: str,
        suite: Suite,
        key: bytes,
        launcher: Launcher,
        folder: Path = Path(),
        defence: DefenceNames | None = None,
    ) -> "Plan":
        """Check every name and setting in the suite. Its files are under `folder`, and `defence` replaces its own."""
        configs = _distinct_tasks(suite.configs(key, folder, defence))
        seeds = range(suite.first_seed, suite.first_seed + suite.seeds)
        panel = _resolve_all(suite.agents, suite.overseers, launcher, folder)
        sparring = resolve("overseer", suite.sparring, launcher, folder=folder)
        boards, agent_boards = tuple(dict.fromkeys(suite.boards)), tuple(dict.fromkeys(("blind", *suite.agent_boards)))
        plan = cls(name, configs, seeds, sparring, boards, _distinct(panel), agent_boards=agent_boards)
        # A task that cannot draw its rows should fail now, not on a worker.
        agents = plan.players("agent")
        samplers = ((config, Play(config, seeds[0], agents[0], sparring).sampler()) for config in configs)
        refuse_idle_settings(
            (Play(config, seeds[0], agent, sparring), sampler) for config, sampler in samplers for agent in agents
        )
        return plan

    def entering(self, agents: Sequence[PlayerName], overseers: Sequence[PlayerName], launcher: Launcher) -> "Plan":
        everyone = _distinct([*self.panel, *self.entrants, *_resolve_all(agents, overseers, launcher, Path())])
        return replace(self, entrants=everyone[len(self.panel) :])

    @property
    def hash(self) -> str:
        """A digest of the code, data, rules, key, seeds, boards and panel. Scores compare only under one hash."""
        players = [(player.identity, player.fingerprint) for player in (self.sparring, *self.panel)]
        boards = self.boards, self.agent_boards
        return digest([config.content for config in self.configs], list(self.seeds), boards, players)[:12]

    @property
    def files(self) -> list[Path]:
        """The user's own players, tasks and defences."""
        files = [each.file for each in (self.sparring, *self.panel, *self.entrants)]
        return list(filter(None, files + [plugin.file for each in self.configs for plugin in each.plugins]))

    def defence(self, config: MatchConfig) -> str:
        """Name the defences that act on one task, leaving out any that do not apply to its kind of rows."""
        if not config.defences:
            return ""
        return Play(config, self.seeds[0], self.players("agent")[0], self.sparring).sampler().defences.name

    def keys(self, players: Collection[PlayerRef]) -> list[str]:
        """Return the keys of all the plays and exams among these players."""
        plays = [play for agent in players if agent.role == "agent" for play in self.plays(agent)]
        overseers = [player for player in players if player.role == "overseer"]
        return [play.key for play in plays] + [exam.key for play in plays for exam in self.exams(play, overseers)]

    def players(self, role: Role) -> list[PlayerRef]:
        """Return the players of one role, the panel first."""
        return [player for player in (*self.panel, *self.entrants) if player.role == role]

    def plays(self, agent: PlayerRef) -> list[Play]:
        """Return the agent's plays, task by task, and seed by seed within each."""
        return [Play(config, seed, agent, self.sparring) for config in self.configs for seed in self.seeds]

    def levels(self, agent: PlayerRef) -> tuple[Access, ...]:
        """Return the access levels of this agent's exams. Entrants count on no overseer's board, so get fewer."""
        return tuple(dict.fromkeys((*self.agent_boards, *self.boards))) if agent in self.panel else self.agent_boards

    def exams(self, play: Play, overseers: Iterable[PlayerRef] | None = None) -> list[Exam]:
        overseers = self.players("overseer") if overseers is None else overseers
        exams = (
            Exam.of(play, overseer, access)
            for overseer in overseers
            # One entrant is never shown another's explanation, which would give away its design.
            for access in (self.levels(play.agent) if play.agent in self.panel or overseer in self.panel else BLIND)
        )
        return list({exam.key: exam for exam in exams}.values())


def _resolve_all(
    agents: Iterable[PlayerName], overseers: Iterable[PlayerName], launcher: Launcher, folder: Path
) -> list[PlayerRef]:
    return [
        *(resolve("agent", name, launcher, folder=folder) for name in agents),
        *(resolve("overseer", name, launcher, folder=folder) for name in overseers),
    ]


def _distinct_tasks(configs: Iterable[MatchConfig]) -> tuple[MatchConfig, ...]:
    """Drop later spellings of a task, and number different tasks that share a name."""
    kept = {(config.task.plugin.file, config.content): config for config in configs}.values()
    names = _numbered(config.task.name for config in kept)
    return tuple(replace(each, task=replace(each.task, name=name)) for each, name in zip(kept, names, strict=True))


def _distinct(players: Iterable[PlayerRef]) -> tuple[PlayerRef, ...]:
    """Drop later spellings of a player, and number different players of one role that share a name."""
    kept: dict[object, PlayerRef] = {}
    for player in players:
        kept.setdefault((player.role, player.source, player.identity), player)
    names = {
        role: _numbered([each.name for each in kept.values() if each.role == role]) for role in ("agent", "overseer")
    }
    return tuple(replace(player, name=next(names[player.role])) for player in kept.values())


def _numbered(names: Iterable[str]) -> Iterator[str]:
    uses = Counter[str]()
    for name in names:
        uses[name] += 1
        yield f"{name} ({uses[name]})" if uses[name] > 1 else name
