"""Readings, in SQLite. A trial's are saved together, so a killed study loses only the trials in hand."""

import json
from collections.abc import Iterable
from pathlib import Path

from sqlite_utils import Database, Migrations

from oversight_services.common.database import open_database

from .jobs import Observation

migrations = Migrations("studies")


@migrations()
def readings(database: Database) -> None:
    database.execute("CREATE TABLE readings (key TEXT PRIMARY KEY, reading TEXT NOT NULL)")


class StudyStore:
    def __init__(self, home: Path) -> None:
        self._database = open_database(home / "studies.sqlite", migrations)

    def close(self) -> None:
        self._database.close()

    def save(self, found: dict[str, Observation]) -> None:
        with self._database.atomic():
            for key, observation in found.items():
                self._database.execute(
                    "INSERT OR IGNORE INTO readings VALUES (?, ?)", [key, observation.model_dump_json()]
                )

    def read(self, keys: Iterable[str]) -> dict[str, Observation]:
        query = "SELECT key, reading FROM readings WHERE key IN (SELECT value FROM json_each(?))"
        rows = self._database.execute(query, [json.dumps(list(keys))]).fetchall()
        return {key: Observation.model_validate_json(observation) for key, observation in rows}
