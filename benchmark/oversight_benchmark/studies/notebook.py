"""Readings, in SQLite. A trial's are saved together, so a killed study loses only the trials in hand."""

import json
from collections.abc import Iterable
from pathlib import Path

from sqlite_utils import Database, Migrations

from oversight_services.database import open_database

from .trials import Reading

migrations = Migrations("studies")


@migrations()
def readings(database: Database) -> None:
    database.execute("CREATE TABLE readings (key TEXT PRIMARY KEY, reading TEXT NOT NULL)")


class Notebook:
    def __init__(self, home: Path) -> None:
        self._database = open_database(home / "studies.sqlite", migrations)

    def close(self) -> None:
        self._database.close()

    def save(self, found: dict[str, Reading]) -> None:
        with self._database.atomic():
            for key, reading in found.items():
                self._database.execute("INSERT OR IGNORE INTO readings VALUES (?, ?)", [key, reading.model_dump_json()])

    def read(self, keys: Iterable[str]) -> dict[str, Reading]:
        query = "SELECT key, reading FROM readings WHERE key IN (SELECT value FROM json_each(?))"
        rows = self._database.execute(query, [json.dumps(list(keys))]).fetchall()
        return {key: Reading.model_validate_json(reading) for key, reading in rows}
