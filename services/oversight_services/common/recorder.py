"""Records the files, folders and environment variables that a user's player, task or incentive reads in this process.

It is a guard against stale results, and no sandbox: code that tries to hide what it reads can.
"""

import os
import sys
import sysconfig
import threading
from collections.abc import Callable
from functools import cache, wraps
from importlib.util import find_spec, source_from_cache
from pathlib import Path
from types import FrameType
from typing import Any, Literal

from .imports import OURS, inputs_of_module, inputs_of_source, is_installed
from .inputs import Inputs, signature, unknown

MAX_INPUTS = 2000
STANDARD_LIBRARY = sysconfig.get_path("stdlib")
SYSTEM = ("/proc/", "/sys/", "/dev/")
NOT_READING = os.O_WRONLY | os.O_TRUNC | os.O_EXCL
OUR_FOLDERS = tuple(
    folder for name in OURS if (spec := find_spec(name)) for folder in spec.submodule_search_locations or ()
)
HANDLED = {"watch", "open", "stat", "variable", "os.listdir", "os.scandir", "pickle.find_class"}


class Recorder:
    """Collects inputs for as long as the process lives, since code may keep what it read in one match for the next."""

    def __init__(self) -> None:
        self.inputs: Inputs = {}
        #: Called with the inputs whenever they grow.
        self.on_change: Callable[[Inputs], object] = lambda inputs: None
        #: Set in a process that runs nothing but one player, where every thread works for it.
        self.whole_process = False
        self._started, self._busy, self._lock = False, threading.local(), threading.Lock()

    def watch(self, file: Path) -> None:
        """Start recording, for the code in this file."""
        if not self._started:
            self._started = True
            sys.addaudithook(self._on_event)
            # Python raises no audit event for these two. `Path.exists` goes through the first.
            stat, os.stat = os.stat, self._reporting(os.stat, "stat", 0)
            for supported in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
                supported |= {os.stat} if stat in supported else set()
            environment: Any = type(os.environ)
            environment.__getitem__ = self._reporting(environment.__getitem__, "variable", 1)
        if str(file.parent) not in sys.path:
            sys.path.append(str(file.parent))
        self._on_event("watch", (file,))

    def _reporting(self, function: Callable[..., Any], event: str, position: int) -> Callable[..., Any]:
        @wraps(function)
        def reporting(*arguments: Any, **keywords: Any) -> Any:
            self._on_event(event, arguments[position:] or (None,))
            return function(*arguments, **keywords)

        return reporting

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in HANDLED or getattr(self._busy, "now", False):
            return
        self._busy.now = True  # taking a signature reads files too
        try:
            if found := self._inputs_of(event, arguments):
                with self._lock:
                    if not found.keys() <= self.inputs.keys():
                        too_many = len(self.inputs) > MAX_INPUTS
                        self.inputs = (
                            unknown(f"over {MAX_INPUTS:,} files were read") if too_many else found
                        ) | self.inputs
                        self.on_change(self.inputs)
        finally:
            self._busy.now = False

    def _inputs_of(self, event: str, arguments: tuple[Any, ...]) -> Inputs:
        subject = "." if arguments[0] is None else arguments[0]
        if event == "watch":
            installed = _owner(str(subject)) != "user"
            return unknown(f"{subject} is in an installed package") if installed else self._path("file", subject)
        caller = _caller(sys._getframe(2))
        if caller == "nobody" and self.whole_process and event == "open":
            caller = "library"
        if caller in ("nobody", "ours") or not isinstance(subject, str | bytes | os.PathLike):
            return {}
        if event == "variable":  # libraries read many that change nothing, and that differ in a worker
            return _signed(f"variable:{os.fsdecode(subject)}") if caller == "user" else {}
        if event == "pickle.find_class":
            return inputs_of_module(str(subject), "a pickle")
        if event in ("os.listdir", "os.scandir"):
            return {} if caller == "importer" else self._path("folder", subject)
        return {} if event == "open" and arguments[2] & NOT_READING else self._path("file", subject)

    def _path(self, kind: str, given: Any) -> Inputs:
        path = Path(os.fsdecode(given))
        relative = {} if path.is_absolute() else _signed("cwd:")
        path = path.absolute()
        if path.suffix == ".pyc" and path.parent.name == "__pycache__":
            path = Path(source_from_cache(path))
        if f"{kind}:{path}" in self.inputs or _owner(str(path)) != "user" or str(path).startswith(SYSTEM):
            return {}
        return relative | _signed(f"{kind}:{path}") | (inputs_of_source(path) if path.suffix == ".py" else {})


def _signed(name: str) -> Inputs:
    return {name: signature(name) or ""}


@cache
def _owner(path: str) -> Literal["ours", "library", "python", "user"]:
    if path.startswith(OUR_FOLDERS):
        return "ours"
    if is_installed(path):
        return "library"
    return "python" if path.startswith((STANDARD_LIBRARY, "<")) else "user"


def _caller(frame: FrameType | None) -> Literal["user", "library", "importer", "ours", "nobody"]:
    """Say who acts: the user's code, a library or the import system on its behalf, our own code, or none of them."""
    through: Literal["user", "library", "importer"] = "user"
    ours = False
    while frame:
        code = frame.f_code
        owner = _owner(code.co_filename)
        if owner == "user":
            return through
        if code.co_name == "<module>" and owner != "python":
            return "ours"  # a library is setting itself up
        if through == "user" and code.co_filename != __file__:
            through = "importer" if "importlib" in code.co_filename else "user" if owner == "python" else "library"
        ours |= owner == "ours" and code.co_filename != __file__
        frame = frame.f_back
    return "ours" if ours else "nobody"


recorder = Recorder()
