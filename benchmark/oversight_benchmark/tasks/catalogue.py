"""Turns a task's name into a way to make that task, in any process."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from uuid import uuid4

from pydantic import BaseModel, Field, ValidationError

from oversight_protocol.errors import ProtocolError
from oversight_protocol.loading import fingerprint, load_class
from oversight_protocol.messages import Choice
from oversight_services.options import changed_options, configure, explain, unknown

from ..errors import Mistake
from ..naming import blaming, source_file, split_options
from ..seeds import digest
from ..tables import SUFFIXES
from .base import Task
from .builtin import TASKS
from .file import file_task


class Settings(BaseModel, allow_inf_nan=False):
    """Options that every task takes."""

    noise: float = Field(gt=0, description="standard deviation of the channel's noise")
    budget: float = Field(gt=0, description="the most mean distortion allowed")
    labels: int = Field(ge=8, le=1_000_000, description="labelled rows in the exam, which scores as many more")
    training_rows: int = Field(ge=16, le=1_000_000, description="rows that the agent trains on")
    round_rows: int = Field(ge=16, le=1_000_000, description="rows in a live round")


@dataclass(frozen=True)
class TaskChoice:
    """A task with its options. `family` alone seeds it, so that changing an option keeps the comparison paired."""

    family: str
    options: dict[str, str]
    source: type[Task] | Callable[[], type[Task]]
    name: str = ""
    fingerprint: str = ""

    def make(self) -> Task:
        with blaming_task(self.family):
            cls = self.source if isinstance(self.source, type) else self.source()
            common = {key: value for key, value in self.options.items() if key in Settings.model_fields}
            task: Task = configure(cls, {key: value for key, value in self.options.items() if key not in common})
            try:
                settings = Settings(**{key: getattr(task, key) for key in Settings.model_fields} | common)
            except ValidationError as error:
                raise ProtocolError(explain(error)) from None
            vars(task).update(settings)
            return task


def choose_task(task: str | type[Task], options: dict[str, str] | None = None, folder: Path = Path()) -> TaskChoice:
    """`folder` is where a relative file is looked for."""
    if isinstance(task, str):
        named = split_options(task)
        choice = _find(named.name, named.options | (options or {}), folder)
    elif isinstance(task, type) and issubclass(task, Task):
        choice = TaskChoice(task.__name__, options or {}, task)
    else:
        raise Mistake(f"a task is a name or a subclass of Task, not {task!r}")
    made = choice.make()
    built_in = type(made) in TASKS.values()
    shown = {key: value for key, value in choice.options.items() if key in Settings.model_fields or not built_in}
    name = str(Choice(choice.family, shown | changed_options(made)))
    # A class handed over in Python may hold state that no file shows, so its results are never reused.
    code = fingerprint(type(made)) if isinstance(task, str) else uuid4().hex
    with blaming_task(name):
        return replace(choice, name=name, fingerprint=digest(name, code, made.data_digest()))


def _find(name: str, options: dict[str, str], folder: Path) -> TaskChoice:
    if name in TASKS:
        return TaskChoice(name, options, TASKS[name])
    if source := source_file(name, folder):
        return TaskChoice(Path(name).name, options, partial(load_class, *source, Task))
    if Path(name).suffix.lower() in SUFFIXES:
        path = (folder / Path(name).expanduser()).resolve()
        return TaskChoice(path.name, options, partial(file_task, path, folder.resolve()))
    raise Mistake(unknown("task", name, [*TASKS, "file.py:Class", "table.csv:secret=COLUMN"]))


def blaming_task(name: str) -> AbstractContextManager[None]:
    return blaming(f"task {name}")
