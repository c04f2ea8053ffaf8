"""Finds a user's class in a file, builds it from options given as text, and fingerprints its source."""

import hashlib
import importlib.machinery
import importlib.util
import inspect
import json
import sys
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from .errors import ProtocolError

Base = TypeVar("Base")


def load_class(path: Path, name: str, base: type[Base]) -> type[Base]:
    """With no name, the file must define exactly one subclass of `base`."""
    module = _import_file(path.resolve())
    found = {key: cls for key, cls in vars(module).items() if inspect.isclass(cls) and issubclass(cls, base)}
    own = [key for key, cls in found.items() if cls.__module__ == module.__name__]
    if name in found:
        return found[name]
    if not name and len(own) == 1:
        return found[own[0]]
    wanted = f"no {base.__name__} named {name!r}" if name else f"no single {base.__name__}"
    raise ProtocolError(f"{path.name} has {wanted}; it defines {', '.join(own) or 'none'}")


def _import_file(path: Path) -> ModuleType:
    source = path.read_bytes()
    name = f"{path.stem}_{hashlib.sha256(bytes(path) + source).hexdigest()[:12]}"  # an edited file is a new module
    if name not in sys.modules:
        module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(name, None))
        module.__file__ = str(path)
        sys.path.append(str(path.parent))  # it may import the modules beside it
        sys.modules[name] = module
        try:
            exec(compile(source, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def build(cls: type[Base], options: dict[str, str]) -> Base:
    """Passes each option as a keyword: as a number or boolean if it reads as one, and otherwise as text."""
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


def fingerprint(cls: type) -> str:
    """A digest of the class's file and of the loaded modules that live beside it. Empty if it has no file."""
    home = Path(getattr(sys.modules.get(cls.__module__), "__file__", None) or "")
    if not home.is_file():
        return ""
    files, neighbours = {home}, {path.name.removesuffix(".py") for path in home.parent.iterdir()}
    for name, module in list(sys.modules.items()):
        if (package := name.partition(".")[0]) not in neighbours:
            continue
        file, top = Path(getattr(module, "__dict__", {}).get("__file__") or ""), home.parent / package
        if (file == top.with_name(f"{top.name}.py") or file.is_relative_to(top)) and file.is_file():
            files.add(file)
    return digest_files(files)


def digest_files(files: Iterable[Path]) -> str:
    digests = sorted(hashlib.sha256(file.read_bytes()).digest() for file in files)
    return hashlib.sha256(b"".join(digests)).hexdigest()
