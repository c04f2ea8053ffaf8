"""Options of named things (players, tasks): checking them, and describing them for `oversight list`."""

import difflib
import inspect
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import ValidationError

from oversight_protocol.errors import ProtocolError
from oversight_protocol.loading import build

Thing = TypeVar("Thing")


@dataclass(frozen=True)
class Option:
    name: str
    default: Any
    help: str


def configure(cls: type[Thing], options: dict[str, str]) -> Thing:
    try:
        return build(cls, options)
    except ValidationError as error:
        raise ProtocolError(explain(error)) from None


def explain(error: ValidationError) -> str:
    """Return a message with one clause for each bad value, which names it."""
    clauses = []
    for problem in error.errors():
        where = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            clauses.append(f"unknown setting {where!r}")
        elif problem["type"] == "missing":
            clauses.append(f"{where!r} is missing")
        else:
            message = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
            clauses.append(f"{where} = {problem['input']!r:.60}: {message}" if where else message)
    return "; ".join(clauses[:3])


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    known = list(known)
    close = difflib.get_close_matches(name.lower(), known, n=1)
    hint = f"Did you mean {close[0]!r}? " if close else ""
    return f"unknown {what} {name!r}. {hint}Choose from: {', '.join(known)}"


def summary(cls: type) -> str:
    return " ".join((inspect.getdoc(cls) or "").split("\n\n")[0].split())


def options_of(cls: type) -> list[Option]:
    fields = getattr(cls, "__pydantic_fields__", {})
    return [Option(name, field.default, field.description or "") for name, field in fields.items()]


def changed_options(thing: object) -> dict[str, str]:
    """Return the options that differ from their defaults, so that every spelling of a player has the same name."""
    values = ((option, getattr(thing, option.name)) for option in options_of(type(thing)))
    return {option.name: str(value) for option, value in values if value != option.default}
