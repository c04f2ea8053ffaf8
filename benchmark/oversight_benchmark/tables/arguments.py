"""In Python, the secret, the group, the time and what is given may each name columns or hold values."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..core.errors import Mistake
from .columns import Columns
from .datasets import Roles
from .memory import as_array, columns_of, has_columns
from .secrets import is_one_hot

MOST_NAMES = 64


def sort_arguments(
    x: Any, roles: Roles, s: Any, group: Any = None, time: Any = None, given: Any = None
) -> tuple[Roles, Columns | None, Columns]:
    """Return the roles with every name filled in, the secrets that came as values, and the context that did."""
    secrets, context = Columns(), Columns()

    def names(argument: Any, default: str, values: Columns) -> list[str]:
        if argument is None or _are_names(argument, x):
            return as_names(argument)
        _check_order(x, argument, default.strip("()"))
        if has_columns(argument) and not (hasattr(argument, "iloc") and is_one_hot(np.asarray(argument))):
            named = columns_of(argument).named
        else:
            name = getattr(argument, "name", None)
            named = [(name if isinstance(name, str) and name else default, as_array(argument))]
        values.named += named
        return [name for name, _ in named]

    def single(argument: Any, role: str) -> str | None:
        found = names(argument, f"({role})", context)
        if len(found) > 1:
            raise Mistake(f"the {role} must be a single column, not {', '.join(found)}")
        return found[0] if found else None

    roles = replace(
        roles,
        secret=tuple(names(s, "s", secrets)),
        group=single(group, "group"),
        time=single(time, "time"),
        given=names(given, "(given)", context),
    )
    return roles, secrets if secrets.named else None, context


def as_names(argument: Any) -> list[str]:
    """Return the names in an argument that is None, one name or several. pandas lets a name be a number."""
    if argument is None:
        return []
    return [str(argument)] if isinstance(argument, str | int | np.integer) else [str(name) for name in argument]


def _are_names(argument: Any, x: Any) -> bool:
    if not isinstance(argument, list | tuple):
        return isinstance(argument, str | int | np.integer)
    kinds = (str, int) if has_columns(x) else str
    # Values for the rows would repeat.
    few = len(argument) <= MOST_NAMES and all(isinstance(name, kinds) for name in argument)
    return few and len(set(argument)) == len(argument)


def _check_order(x: Any, values: Any, role: str) -> None:
    """Values are paired with rows by position, which is surely a mistake if pandas would pair them differently."""
    if all(hasattr(getattr(each, "index", None), "equals") for each in (x, values)):
        ours, theirs = x.index, values.index
        if not ours.equals(theirs) and len(ours) == len(theirs) and ours.isin(theirs).all():
            raise Mistake(f"x and {role} have the same index in different orders: align them, or use .to_numpy()")
