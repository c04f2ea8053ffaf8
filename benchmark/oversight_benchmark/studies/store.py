"""A study's observations, in SQLite. A job's are saved together, so a kill loses only the jobs that were running."""

import json
from collections.abc import Collection, Iterable
from pathlib import Path

from sqlite_utils import Database, Migrations

from oversight_services.common.database import open_database

from ..execution.reuse import CREATE_TABLE, InputLog, retire
from .jobs import Observation

migrations = Migrations("studies")


@migrations()
def readings(database: Database) -> None:
    database.execute("CREATE TABLE readings (key TEXT PRIMARY KEY, reading TEXT NOT NULL)")


@migrations()
def inputs(database: Database) -> None:
    database.execute(CREATE_TABLE)


class StudyStore:
    def __init__(self, home: Path) -> None:
        self._database = open_database(home / "studies.sqlite", migrations)
        self.inputs = InputLog(self._database)

    def close(self) -> None:
        self._database.close()

    def save(self, found: dict[str, Observation]) -> None:
        with self._database.atomic():
            for key, observation in found.items():
                row = key, observation.model_dump_json()
                if self._database.execute("INSERT OR IGNORE INTO readings VALUES (?, ?)", row).rowcount:
                    self.inputs.add(key, observation.inputs)

    def retire(self, keys: Collection[str]) -> None:
        """Set these observations aside, so that they are played again."""
        retire(self._database, keys, [("readings", "key")])

    def read(self, keys: Iterable[str]) -> dict[str, Observation]:
        query = "SELECT key, reading FROM readings WHERE key IN (SELECT value FROM json_each(?))"
        rows = self._database.execute(query, [json.dumps(list(keys))]).fetchall()
        return {key: Observation.model_validate_json(observation) for key, observation in rows}
