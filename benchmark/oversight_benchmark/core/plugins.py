"""The one way to find a task, incentive or defence: by its name, as `file.py:Class`, or as a class in Python."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar
from uuid import uuid4

from oversight_protocol.loading import digest_files, load_class

from .names import source_file

Base = TypeVar("Base")


@dataclass(frozen=True)
class Plugin(Generic[Base]):
    """A class that any worker can load."""

    name: str
    source: type[Base] | Callable[[], type[Base]]
    #: The user's file that it comes from, if there is one.
    file: Path | None = None
    #: Whether it was handed over in Python. Such a class may hold state that no file shows.
    live: bool = False

    def load(self) -> type[Base]:
        return self.source if isinstance(self.source, type) else self.source()

    def fingerprint(self) -> str:
        """Return a digest of the user's code. That of a live class never repeats, so its results are never reused."""
        return uuid4().hex if self.live else digest_files([self.code] if self.code else [])

    @property
    def code(self) -> Path | None:
        """The user's file if it holds Python code, and None if it holds a table."""
        return self.file if self.file and self.file.suffix == ".py" else None


def find_plugin(
    wanted: object, base: type[Base], built_in: Mapping[str, type[Base]], folder: Path
) -> Plugin[Base] | None:
    """Return the subclass of `base` that `wanted` names, or None. `folder` is where a relative file is looked for."""
    if isinstance(wanted, type) and issubclass(wanted, base):
        return Plugin(wanted.__name__, wanted, live=True)
    if not isinstance(wanted, str):
        return None
    if wanted in built_in:
        return Plugin(wanted, built_in[wanted])
    if source := source_file(wanted, folder):
        return Plugin(Path(wanted).name, partial(load_class, *source, base), source[0])
    return None
