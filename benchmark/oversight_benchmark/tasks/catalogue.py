"""Turns a task's name into a way to make that task, in any process."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from oversight_protocol.errors import ProtocolError
from oversight_protocol.messages import Choice

from ..core.errors import Mistake
from ..core.names import split_options, user_code
from ..core.options import changed_options, configure, explain, unknown
from ..core.plugins import Plugin, find_plugin
from ..core.seeds import digest
from ..tables import SUFFIXES
from .base import Task
from .builtin import TASKS
from .file import file_task


class Settings(BaseModel, allow_inf_nan=False):
    """Options that every task takes."""

    noise: float = Field(gt=0, description="standard deviation of the noise on numbers and pictures; text has none")
    budget: float = Field(gt=0, description="the most mean distortion allowed")
    labels: int = Field(ge=8, le=1_000_000, description="labelled rows in the exam, which scores as many more")
    training_rows: int = Field(ge=16, le=1_000_000, description="rows that the agent trains on")
    round_rows: int = Field(ge=16, le=1_000_000, description="rows in a live round")


@dataclass(frozen=True)
class TaskChoice:
    """A task with its options.

    `family` is the task's name without the options. Seeds depend only on that, so two choices that differ in an
    option draw the same random numbers, and can be compared seed by seed.
    """

    plugin: Plugin[Task]
    options: dict[str, str]
    name: str = ""
    fingerprint: str = ""

    @property
    def family(self) -> str:
        return self.plugin.name

    def make(self) -> Task:
        with task_code(self.family):
            cls = self.plugin.load()
            common = {key: value for key, value in self.options.items() if key in Settings.model_fields}
            task: Task = configure(cls, {key: value for key, value in self.options.items() if key not in common})
            try:
                settings = Settings(**{key: getattr(task, key) for key in Settings.model_fields} | common)
            except ValidationError as error:
                raise ProtocolError(explain(error)) from None
            vars(task).update(settings)
            return task


def choose_task(task: str | type[Task], options: dict[str, str] | None = None, folder: Path = Path()) -> TaskChoice:
    """Check a name and its options, and return what they describe. A relative file is looked for under `folder`."""
    named = split_options(task) if isinstance(task, str) else Choice()
    choice = TaskChoice(_find(named.name or task, folder), named.options | (options or {}))
    made = choice.make()
    beside = {key: folder / value for key, value in choice.options.items() if key in made.file_options}
    if files := {key: str(path.resolve()) for key, path in beside.items() if folder != Path() and path.exists()}:
        choice = replace(choice, options=choice.options | files)
    built_in = type(made) in TASKS.values()
    shown = {key: value for key, value in choice.options.items() if key in Settings.model_fields or not built_in}
    name = str(Choice(choice.family, shown | changed_options(made)))
    made = choice.make() if files else made
    with task_code(name):
        data = made.data_digest()
        return replace(choice, name=name, fingerprint=digest(name, choice.plugin.fingerprint(), data))


def _find(name: object, folder: Path) -> Plugin[Task]:
    if plugin := find_plugin(name, Task, TASKS, folder):
        return plugin
    if not isinstance(name, str):
        raise Mistake(f"a task is a name or a subclass of Task, not {name!r}")
    if Path(name).suffix.lower() in SUFFIXES:
        path = (folder / Path(name).expanduser()).resolve()
        return Plugin(path.name, partial(file_task, path, folder.resolve()), path)
    raise Mistake(unknown("task", name, [*TASKS, "file.py:Class", "table.csv:secret=COLUMN"]))


def task_code(name: str) -> AbstractContextManager[None]:
    return user_code(f"task {name}")
