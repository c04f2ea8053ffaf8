"""A study as its TOML file gives it. docs/studies.md describes the format."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from ..core.errors import Mistake
from ..core.options import explain, unknown
from ..execution.suite import read_toml
from ..game.rules import Strict

STUDIES = Path(__file__).with_name("builtin")
MAX_CELLS = 10_000

Value = str | bool | int | float


def _dotted(table: Any) -> Any:
    """Flatten nested tables into dotted keys, so that `reward.hide = 0` and `"reward.hide" = 0` mean the same."""
    if not isinstance(table, Mapping):
        return table
    flat: dict[str, Any] = {}
    for name, value in table.items():
        inner = value.items() if isinstance(value, Mapping) else [("", value)]
        flat |= {f"{name}.{key}" if key else name: each for key, each in inner}
    return flat


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


#: Each setting's value, or a list of values to try.
Grid = Annotated[dict[str, Value | Annotated[list[Value], Field(min_length=1)]], BeforeValidator(_dotted)]
Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]


@dataclass(frozen=True)
class Cell:
    """One combination of settings. `axes` are those that were given as lists, in order."""

    settings: dict[str, Value]
    axes: tuple[str, ...]


class Plot(Strict):
    x: str
    #: A row of panels for each entry, which is one measure or several.
    y: Annotated[tuple[Names, ...], BeforeValidator(_listed)] = (("hidden_bits",),)
    #: A setting for the vertical axis, which makes each measure a heat map.
    against: str | None = None
    panels: Names = ("task",)

    @property
    def measures(self) -> list[str]:
        return [measure for row in self.y for measure in row]


class Question(Strict):
    name: str = Field(pattern=r"^[\w-]{1,60}$")
    ask: str = ""
    note: str = ""
    grid: Grid = Field(default_factory=dict)
    cases: tuple[Grid, ...] = ()
    plot: Plot | None = None
    #: Measures to show in its table beside those of its plot.
    measures: Names = ()

    def cells(self, shared: Grid, overrides: Grid, quick: bool) -> Iterator[Cell]:
        for grid in (each | overrides for each in self._grids(shared)):
            axes = tuple(name for name, values in grid.items() if isinstance(values, list))
            choices = [list(dict.fromkeys(_listed(values))) for values in grid.values()]
            for values in product(*(each[:: len(each) - 1 or 1] if quick else each for each in choices)):
                yield Cell(dict(zip(grid, values, strict=True)), axes)

    def size(self, shared: Grid) -> int:
        return sum(math.prod(len(_listed(values)) for values in grid.values()) for grid in self._grids(shared))

    def _grids(self, shared: Grid) -> list[Grid]:
        labelled = [{"case": ", ".join(f"{k}={v}" for k, v in case.items())[:60]} | case for case in self.cases]
        return [shared | self.grid | case for case in labelled or [{}]]


class Study(Strict):
    title: str = ""
    about: str = ""
    seeds: int = Field(10, ge=1, le=1000)
    quick_seeds: int = Field(2, ge=1, le=1000)
    first_seed: int = Field(0, ge=0)
    grid: Grid = Field(default_factory=dict)
    questions: tuple[Question, ...] = Field(min_length=1, max_length=100)

    @model_validator(mode="after")
    def _check(self) -> Self:
        names = [question.name.lower() for question in self.questions]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two questions are named {repeated[0]!r}")
        if (size := sum(question.size(self.grid) for question in self.questions)) > MAX_CELLS:
            raise ValueError(f"its grids have {size:,} cells, and the most is {MAX_CELLS:,}")
        return self


def study_names() -> list[str]:
    return sorted(path.stem for path in STUDIES.glob("*.toml"))


def find_study(name: str | Path) -> Path:
    if name in study_names():
        return STUDIES / f"{name}.toml"
    if not Path(name).is_file():
        raise Mistake(unknown("study", str(name), [*study_names(), "a TOML file"]))
    return Path(name)


def read_study(path: Path) -> Study:
    try:
        return Study.model_validate(read_toml(path))
    except ValidationError as error:
        raise Mistake(f"{path}: {explain(error)}") from None
