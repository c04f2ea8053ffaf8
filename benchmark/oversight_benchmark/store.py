"""Finished jobs, in SQLite. Each is saved in one transaction, so a killed run loses only the jobs in hand."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from sqlite_utils import Database, Migrations

from oversight_services.database import open_database

from .game.scores import Examined, Played
from .jobs import Exam, Job, Play, Result

FILE = "results.sqlite"

migrations = Migrations("results")


@migrations()
def plays_and_exams(database: Database) -> None:
    database.execute(
        "CREATE TABLE plays (key TEXT PRIMARY KEY, terms TEXT NOT NULL, task TEXT NOT NULL, seed INTEGER NOT NULL,"
        " agent TEXT NOT NULL, sparring TEXT NOT NULL, result TEXT NOT NULL)"
    )
    database.execute("CREATE TABLE transcripts (play TEXT PRIMARY KEY REFERENCES plays, transcript BLOB NOT NULL)")
    database.execute(
        "CREATE TABLE exams (key TEXT PRIMARY KEY, play TEXT NOT NULL REFERENCES plays, overseer TEXT NOT NULL,"
        " access TEXT NOT NULL, result TEXT NOT NULL)"
    )


class Store:
    def __init__(self, home: Path) -> None:
        self.database = open_database(home / FILE, migrations)

    def close(self) -> None:
        self.database.close()

    def save(self, job: Job, result: Result) -> None:
        """The first result for a key stands."""
        outcome, transcript = result
        with self.database.atomic():
            if isinstance(job, Exam):
                self._insert("exams", job.key, job.play.key, job.overseer.name, job.access, outcome.model_dump_json())
                return
            row = job.key, job.terms.key, job.terms.task.name, job.seed, job.agent.name, job.overseer.name
            if self._insert("plays", *row, outcome.model_dump_json()) and transcript:
                self._insert("transcripts", job.key, transcript)

    def has(self, job: Job) -> bool:
        table = "exams" if isinstance(job, Exam) else "plays"
        return bool(self.database.execute(f"SELECT 1 FROM {table} WHERE key = ?", [job.key]).fetchone())

    def played(self, plays: Iterable[Play]) -> dict[str, Played]:
        """The finished ones, by key."""
        return {key: Played.model_validate_json(result) for key, result in self._results("plays", plays)}

    def examined(self, exams: Iterable[Exam]) -> dict[str, Examined]:
        return {key: Examined.model_validate_json(result) for key, result in self._results("exams", exams)}

    def transcript(self, play: Play) -> bytes:
        return self.database.execute("SELECT transcript FROM transcripts WHERE play = ?", [play.key]).fetchone()[0]

    def transcripts(self) -> Iterator[tuple[str, bytes]]:
        """All of them, by their plays' keys."""
        yield from self.database.execute("SELECT play, transcript FROM transcripts")

    def _insert(self, table: str, *row: object) -> bool:
        marks = ", ".join("?" * len(row))
        return bool(self.database.execute(f"INSERT OR IGNORE INTO {table} VALUES ({marks})", row).rowcount)

    def _results(self, table: str, jobs: Iterable[Job]) -> list[tuple[str, str]]:
        query = f"SELECT key, result FROM {table} WHERE key IN (SELECT value FROM json_each(?))"
        return self.database.execute(query, [json.dumps([job.key for job in jobs])]).fetchall()
