"""Opens a SQLite file that a kill cannot corrupt, and brings it to today's format."""

import sqlite3
from pathlib import Path

from sqlite_utils import Database, Migrations


class UnreadableDatabase(OSError):
    pass


def open_database(path: Path | None, migrations: Migrations) -> Database:
    """Open a database and migrate it. With no path it is in memory. Any thread may use it, one at a time."""
    try:
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
        database = Database(sqlite3.connect(path or ":memory:", timeout=60, check_same_thread=False))
        database.enable_wal()
        known = {migration.name for migration in migrations.pending(Database(memory=True))}
        if any(migration.name not in known for migration in migrations.applied(database)):
            raise UnreadableDatabase(f"{path} was written by a newer informed-oversight: upgrade to open it")
        migrations.apply(database)
    except sqlite3.DatabaseError as error:
        raise UnreadableDatabase(f"cannot open {path}: {error}") from None
    return database
