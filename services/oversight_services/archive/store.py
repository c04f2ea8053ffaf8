"""Stores explanations in SQLite, by match and round."""

import threading
from pathlib import Path

from sqlite_utils import Database, Migrations

from oversight_protocol.limits import MAX_ARCHIVED

from ..common.database import open_database

migrations = Migrations("archive")


@migrations()
def explanations(database: Database) -> None:
    database.execute(
        "CREATE TABLE explanations (match TEXT NOT NULL, round INTEGER NOT NULL, explanation BLOB NOT NULL,"
        " PRIMARY KEY (match, round))"
    )


class ExplanationStore:
    """Serialised explanations on disk, or in memory if there is no path."""

    def __init__(self, path: Path | None) -> None:
        self._database, self._lock = open_database(path, migrations), threading.Lock()

    def put(self, match: str, round: int, explanation: bytes) -> None:
        with self._lock, self._database.atomic():
            self._database.execute("INSERT OR REPLACE INTO explanations VALUES (?, ?, ?)", [match, round, explanation])

    def before(self, match: str, round: int) -> list[bytes]:
        query = "SELECT explanation FROM explanations WHERE match = ? AND round < ? ORDER BY round DESC LIMIT ?"
        with self._lock:
            return [row[0] for row in self._database.execute(query, [match, round, MAX_ARCHIVED])][::-1]

    def count(self) -> int:
        with self._lock:
            return self._database.execute("SELECT count(*) FROM explanations").fetchone()[0]

    def size(self) -> int:
        with self._lock:
            query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            return self._database.execute(query).fetchone()[0]
