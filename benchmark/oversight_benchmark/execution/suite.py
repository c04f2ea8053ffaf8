"""A suite is a TOML file: the tasks, the panel of players, the seeds and the rules."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationError

from ..core.errors import Mistake
from ..core.names import split_options
from ..core.options import explain, unknown
from ..core.seeds import Seeds
from ..game.defences import DefenceNames, choose_defences
from ..game.rules import Rules
from ..tasks import choose_task
from .jobs import MatchConfig

SUITES = Path(__file__).parents[1] / "suites"
MAX_FILE_BYTES = 2**20

#: A last layer fitted on `weights` or `activations` reads all that the decoder does, so those levels rank nobody.
RankedAccess = Literal["blind", "explanation", "archive"]
Names = Annotated[tuple[str, ...], Field(min_length=1, max_length=200)]


def _joined(names: Any) -> Any:
    listed = isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)
    return " + ".join(names) or "none" if listed else names


#: A chain of defences, written as a list or joined by " + ".
Chain = Annotated[str, BeforeValidator(_joined)]


class Suite(Rules):
    tasks: Names
    agents: Names = Field(description="the panel that overseers are scored on")
    overseers: Names = Field(description="the panel that agents are scored against")
    seeds: int = Field(10, ge=1, le=1000, description="how many seeds")
    first_seed: int = Field(0, ge=0, description="the first seed")
    sparring: str = Field("linear", description="the overseer of every agent's live rounds")
    boards: tuple[RankedAccess, ...] = Field(("blind", "explanation", "archive"), description="the overseers' boards")
    agent_boards: tuple[Literal["blind", "explanation"], ...] = Field(("blind",), description="the agents' boards")
    defence: Chain = Field("none", description="the defences of every task")
    task_defences: dict[str, Chain] = Field({}, description="by task, the defences that act before those")

    @property
    def rules(self) -> Rules:
        return Rules(**{name: getattr(self, name) for name in Rules.model_fields})

    def configs(self, key: bytes, folder: Path = Path(), defence: DefenceNames | None = None) -> list[MatchConfig]:
        """Resolve each task with its defences. The suite's files are under `folder`, and `defence` replaces its own."""
        shared = choose_defences(self.defence, folder=folder) if defence is None else choose_defences(defence)
        configs = []
        for task in self.tasks:
            own = next((self.task_defences[name] for name in _spellings(task) if name in self.task_defences), "none")
            defences = (*choose_defences(own, folder=folder), *shared)
            configs.append(MatchConfig(choose_task(task, folder=folder), self.rules, Seeds(key), defences=defences))
        return configs


def _spellings(task: str) -> tuple[str, str]:
    """Return the names that a task may have in `task_defences`: with its options, and without."""
    return task, split_options(task).name


def suite_names() -> list[str]:
    return sorted(path.stem for path in SUITES.glob("*.toml"))


def find_suite(name: str | Path) -> Path:
    if name in suite_names():
        return SUITES / f"{name}.toml"
    if not Path(name).is_file():
        raise Mistake(unknown("suite", str(name), [*suite_names(), "a TOML file"]))
    return Path(name)


def read_suite(path: Path) -> Suite:
    try:
        suite = Suite.model_validate(read_toml(path))
    except ValidationError as error:
        raise Mistake(f"{path}: {explain(error)}") from None
    known = dict.fromkeys(name for task in suite.tasks for name in _spellings(task))
    if strangers := [name for name in suite.task_defences if name not in known]:
        raise Mistake(f"{path}: in task_defences, {unknown('task', strangers[0], known)}")
    return suite


def read_toml(path: Path) -> dict[str, object]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise Mistake(f"{path} is over {MAX_FILE_BYTES:,} bytes")
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise Mistake(f"{path} is not valid TOML in UTF-8: {error}") from None
