"""Finds a user's class in a file, and builds it from options given as text."""

import hashlib
import importlib.util
import inspect
import json
import sys
import threading
from collections.abc import Iterable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from .errors import ProtocolError

Base = TypeVar("Base")

#: The folder of each file that has been loaded, with the modules that were there before it. The latest comes last.
_folders: dict[Path, dict[str, ModuleType]] = {}
_lock = threading.RLock()


def load_class(path: Path, name: str, base: type[Base]) -> type[Base]:
    """Return the subclass of `base` that the file defines under this name. With no name, it must define only one."""
    with _lock:
        module = _import_file(path.resolve())
    found = {key: cls for key, cls in vars(module).items() if inspect.isclass(cls) and issubclass(cls, base)}
    own = [key for key, cls in found.items() if cls.__module__ == module.__name__]
    if name in found:
        return found[name]
    if not name and len(own) == 1:
        return found[own[0]]
    wanted = f"no {base.__name__} named {name!r}" if name else f"no single {base.__name__}"
    raise ProtocolError(f"{path.name} has {wanted}; it defines {', '.join(own) or 'none'}")


def forget_files() -> None:
    """Make the next load run each file again, with the modules beside it, since what they read may have changed."""
    with _lock:
        for folder in _folders:
            for name in _modules_from(folder):
                del sys.modules[name]
        _folders.clear()
        importlib.invalidate_caches()


def _modules_from(folder: Path) -> list[str]:
    """Return the names of the files that were loaded from this folder, and of the modules imported from beside them."""
    names = []
    for name, module in sys.modules.copy().items():
        if module is _folders[folder].get(name):
            continue
        file = Path(getattr(module, "__dict__", {}).get("__file__") or "")
        if file.parent == folder or file.is_relative_to(folder / name.partition(".")[0]):
            names.append(name)
    return names


def _import_from(folder: Path) -> None:
    """Let a file import the modules beside it, and not those of the same names beside another loaded file."""
    if next(reversed(_folders), None) == folder:
        return
    _folders[folder] = _folders.pop(folder, {}) or sys.modules.copy()
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    for other in _folders.keys() - {folder}:
        for name in _modules_from(other):
            package = folder / name.partition(".")[0]
            if package.is_dir() or package.with_suffix(".py").exists():
                del sys.modules[name]
    if NeighbourFinder not in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), NeighbourFinder)


class NeighbourFinder:
    """Where several of the user's folders hold a module of one name, prefers that of the file loaded last."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        if path or name in sys.stdlib_module_names or not (latest := list(_folders)[-1:]):
            return None
        beside = PathFinder.find_spec(name, [str(latest[0])])
        usual = beside and beside.origin and PathFinder.find_spec(name)
        return beside if usual and "-packages" not in (usual.origin or "") else None  # never in place of a library


def _import_file(path: Path) -> ModuleType:
    _import_from(path.parent)
    source = path.read_bytes()
    name = f"{path.stem}_{hashlib.sha256(bytes(path) + source).hexdigest()[:12]}"  # an edited file is a new module
    if name not in sys.modules:
        module = importlib.util.module_from_spec(ModuleSpec(name, None))
        module.__file__ = str(path)
        sys.modules[name] = module
        try:
            exec(compile(source, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def build(cls: type[Base], options: dict[str, str]) -> Base:
    """Call `cls` with each option as a keyword: a number or boolean if it reads as one, and otherwise text."""
    signature = inspect.signature(cls)
    try:
        signature.bind(**options)
    except TypeError as error:
        known = ", ".join(signature.parameters) or "none"
        raise ProtocolError(f"{cls.__name__} {error}; its options are: {known}") from None
    return cls(**{key: _value(text) for key, text in options.items()})


def _value(text: str) -> Any:
    try:
        return json.loads(text.lower() if text in ("True", "False") else text)
    except ValueError:
        return text


def digest_files(files: Iterable[Path]) -> str:
    """Return a digest of the files' contents, whatever their names and order."""
    digests = sorted(hashlib.sha256(file.read_bytes()).digest() for file in files)
    return hashlib.sha256(b"".join(digests)).hexdigest()
