"""A table as it was read, before anything is known of what its columns are for."""

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from oversight_protocol import Array

from ..core.errors import Mistake
from .limits import MAX_NESTING
from .spelling import Mark, folded, is_gap, levels

MOST_FIELDS = 512


@dataclass
class Columns:
    """Named arrays with one entry for each row. A matrix under one name stands for many columns."""

    named: list[tuple[str, Array]] = field(default_factory=list)
    #: The decimal mark of most numbers that are written as text.
    mark: Mark = "."
    notes: list[str] = field(default_factory=list)
    #: Whether they come from a file of arrays, in which `x` holds the rows and `s` the secrets.
    arrays: bool = False

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self.named]

    @property
    def length(self) -> int:
        """The number of rows."""
        return len(self.get("x") if self.arrays and "x" in self.names else self.named[0][1])

    @property
    def numbered(self) -> bool:
        """Whether the first columns are named by their places, for lack of a header."""
        return len(self.named) > 1 and all(re.fullmatch(r"column \d+", name) for name in self.names[:2])

    def __contains__(self, name: str) -> bool:
        return bool(self._places(name))

    def get(self, name: str) -> Array:
        """Return the column of this name, in any letter case. Repeats of a name must hold the same values."""
        places = self._places(name)
        if not places:
            raise self.missing(name)
        first, *others = (self.named[place][1] for place in places)
        if any(other.tolist() != first.tolist() for other in others):
            raise Mistake(f"{len(places)} columns are named {name!r}: rename all but one")
        return first

    def pop(self, name: str) -> Array:
        """Remove a column and return it."""
        values = self.get(name)
        self._remove(self._places(name))
        return values

    def drop(self, name: str) -> list[tuple[str, Array]]:
        """Remove and return every column of this name, or else the fields of a struct of this name."""
        fields = [place for place, each in enumerate(self.names) if each.startswith(f"{name}.")]
        return self._remove(self._places(name) or fields)

    def missing(self, name: str) -> Mistake:
        """The error for a column that is not there."""
        close = difflib.get_close_matches(name, self.names, n=1)
        listed = ", ".join(f"{each!r:.40}" for each in self.names[:12]) + (", ..." if len(self.names) > 12 else "")
        if self.numbered:
            hint = f"It has no header, so the columns that are not blank are {self.names[0]!r} to {self.names[-1]!r}"
        elif "," in name and all(part.strip() in self for part in name.split(",")):
            hint = "For several columns, repeat the option"
        else:
            hint = f"Did you mean {close[0]!r}?" if close else f"The columns are {listed}"
        return Mistake(f"there is no column {name!r}. {hint}")

    def _places(self, name: str) -> list[int]:
        names, wanted = self.names, folded(name)
        exact = [place for place, each in enumerate(names) if each == name]
        return exact or [place for place, each in enumerate(names) if folded(each) == wanted]

    def _remove(self, places: list[int]) -> list[tuple[str, Array]]:
        return [self.named.pop(place) for place in reversed(places)][::-1]


def objects(values: Iterable[Any]) -> Array:
    """Return a one-dimensional array of Python objects, even if they are lists of equal length."""
    return np.fromiter(values, object)


def with_fields_spread(name: str, values: Array, depth: int = 0) -> Iterator[tuple[str, Array]]:
    """Yield a column as it is or, if its cells are dictionaries, one column named `name.key` for each key."""
    if depth > MAX_NESTING:
        raise Mistake(f"column {name!r:.60} is nested over {MAX_NESTING} deep")
    cells = values.tolist() if values.dtype.kind == "O" and values.ndim == 1 else []
    keys = dict.fromkeys(key for cell in cells if isinstance(cell, dict) for key in cell)
    if not 0 < len(keys) <= MOST_FIELDS:
        yield name, values
        return
    for key in keys:
        fields = objects(cell.get(key) if isinstance(cell, Mapping) else None for cell in cells)
        yield from with_fields_spread(f"{name}.{key}", fields, depth + 1)
    others = objects(None if isinstance(cell, dict) else cell for cell in cells)
    if not all(map(is_gap, levels(others)[0])):
        yield name, others
