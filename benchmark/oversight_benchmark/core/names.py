"""One way to name players and tasks: `name`, `name:option=value,...` or `path/file.py:Class:option=value,...`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from oversight_protocol.errors import ProtocolError
from oversight_protocol.messages import Choice
from oversight_protocol.servicer import reporting

from .errors import Mistake


def split_options(text: str) -> Choice:
    """Split a name from its trailing `:option=value,...`, and return both."""
    found = re.search(r":\s*(?=[A-Za-z_]\w*\s*=)", text)
    if not found:
        return Choice(text.strip())
    options = {}
    for item in filter(str.strip, text[found.end() :].split(",")):
        key, equals, value = (part.strip() for part in item.partition("="))
        if not (key and equals and value):
            raise Mistake(f"in {text!r}, write {item!r} as option=value")
        options[key] = value
    return Choice(text[: found.start()].strip(), options)


def source_file(name: str, folder: Path = Path()) -> tuple[Path, str] | None:
    """Return the file and class that `file.py:Class` names, or None for any other name. The class is optional."""
    found = re.fullmatch(r"(.+\.py)(?::(\w+))?", name)
    if not found:
        return None
    path = folder / Path(found[1]).expanduser()
    if not path.is_file():
        raise Mistake(f"there is no file {path}")
    return path.resolve(), found[2] or ""


@contextmanager
def user_code(culprit: str) -> Iterator[None]:
    """Turn a failure of the user's own code or data into a `Mistake` that names it."""
    try:
        with reporting(passing=Mistake):
            yield
    except (ProtocolError, Mistake) as error:
        raise Mistake(f"{culprit}: {error}") from None
