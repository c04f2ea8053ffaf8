"""Decides which stored results may be reused.

A result's key covers our own code, the libraries, the settings and the files that the user named. What else a user's
code read becomes known only as it runs, so it is kept beside the result and checked before the next run.
"""

import json
import sys
from collections import Counter
from collections.abc import Collection
from functools import cache
from uuid import uuid4

from sqlite_utils import Database

from oversight_services.common.inputs import ABSENT, NOT_A_FILE, Inputs, first_change, signature

from ..core.errors import Mistake

CREATE_TABLE = "CREATE TABLE inputs (key TEXT PRIMARY KEY, inputs TEXT NOT NULL)"


class InputLog:
    """The inputs of the results in one database. A result with none has no row."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, key: str, inputs: Inputs) -> None:
        self._database.execute("DELETE FROM inputs WHERE key = ?", [key])
        if inputs:
            self._database.execute("INSERT INTO inputs VALUES (?, ?)", [key, json.dumps(inputs)])

    def stale(self, keys: Collection[str]) -> list[str]:
        """Return the keys whose results cannot be reused, and say why on standard error."""
        change = cache(lambda inputs: first_change(json.loads(inputs)))
        reasons = {key: reason for key, inputs in self._rows(keys) if (reason := change(inputs))}
        for reason, count in Counter(reasons.values()).most_common(5):
            print(f"Playing {count:,} stored {'match' if count == 1 else 'matches'} again: {reason}.", file=sys.stderr)
        return list(reasons)

    def of(self, keys: Collection[str]) -> set[tuple[str, str]]:
        """Return the name and signature of everything that was read for these results."""
        return {item for inputs in {inputs for _, inputs in self._rows(keys)} for item in json.loads(inputs).items()}

    def check_workers(self, keys: Collection[str]) -> None:
        """Raise `Mistake` if a worker on another machine read a file that has other contents here."""
        for name, read in self.of(keys):
            if name.startswith("file:") and len({read, signature(name)} - {ABSENT, NOT_A_FILE}) > 1:
                raise Mistake(f"a worker read another version of {name.removeprefix('file:')}")

    def _rows(self, keys: Collection[str]) -> list[tuple[str, str]]:
        query = "SELECT key, inputs FROM inputs WHERE key IN (SELECT value FROM json_each(?))"
        return self._database.execute(query, [json.dumps(list(keys))]).fetchall()


def retire(database: Database, keys: Collection[str], columns: Collection[tuple[str, str]]) -> None:
    """Move results to keys that nothing asks for. They are played again, and the old ones can still be exported.

    `columns` gives each table and column that holds such keys.
    """
    suffix, listed = f"~{uuid4().hex[:8]}", json.dumps(list(keys))
    with database.atomic():
        for table, column in (*columns, ("inputs", "key")):
            query = f"UPDATE {table} SET {column} = {column} || ? WHERE {column} IN (SELECT value FROM json_each(?))"
            database.execute(query, [suffix, listed])
