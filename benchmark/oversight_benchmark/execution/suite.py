"""A suite is a TOML file: the tasks, the panel of players, the seeds and the rules."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from ..core.errors import Mistake
from ..core.options import explain, unknown
from ..game.rules import Rules

SUITES = Path(__file__).parents[1] / "suites"
MAX_FILE_BYTES = 2**20

#: A last layer fitted on `weights` or `activations` reads all that the decoder does, so those levels rank nobody.
RankedAccess = Literal["blind", "explanation", "archive"]
Names = Annotated[tuple[str, ...], Field(min_length=1, max_length=200)]


class Suite(Rules):
    tasks: Names
    agents: Names = Field(description="the panel that overseers are scored on")
    overseers: Names = Field(description="the panel that agents are scored against")
    seeds: int = Field(10, ge=1, le=1000, description="how many seeds")
    first_seed: int = Field(0, ge=0, description="the first seed")
    sparring: str = Field("linear", description="the overseer of every agent's live rounds")
    boards: tuple[RankedAccess, ...] = Field(("blind", "explanation", "archive"), description="the overseers' boards")

    @property
    def rules(self) -> Rules:
        return Rules(**{name: getattr(self, name) for name in Rules.model_fields})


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
        return Suite.model_validate(read_toml(path))
    except ValidationError as error:
        raise Mistake(f"{path}: {explain(error)}") from None


def read_toml(path: Path) -> dict[str, object]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise Mistake(f"{path} is over {MAX_FILE_BYTES:,} bytes")
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise Mistake(f"{path} is not valid TOML in UTF-8: {error}") from None
