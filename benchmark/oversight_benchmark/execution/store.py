"""Stores finished matches in SQLite. A killed run loses only the jobs that were running."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from sqlite_utils import Database, Migrations

from oversight_services.common.database import open_database

from ..game.scores import ExamResult, PlayResult
from .jobs import Exam, Job, Match, Play, Result
from .reuse import CREATE_TABLE, InputLog, retire
from .transcript_refs import TranscriptRef, transcript_version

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


@migrations()
def inputs(database: Database) -> None:
    database.execute(CREATE_TABLE)


class Store:
    """The plays, transcripts and exams under one home."""

    def __init__(self, home: Path) -> None:
        self._path = (home / FILE).absolute()
        self.database = open_database(home / FILE, migrations)
        self.inputs = InputLog(self.database)

    def close(self) -> None:
        self.database.close()

    def save(self, job: Job, results: Sequence[Result]) -> None:
        """Save a job's results in one transaction. A key that is already stored keeps its result."""
        matches: Sequence[Match] = job.matches
        with self.database.atomic():
            for match, (outcome, transcript) in zip(matches, results, strict=True):
                result = outcome.model_dump_json()
                if isinstance(match, Exam):
                    new = self._insert("exams", match.key, match.play.key, match.overseer.name, match.access, result)
                else:
                    row = match.config.key, match.config.task.name, match.seed, match.agent.name, match.overseer.name
                    new = self._insert("plays", match.key, *row, result)
                if new:
                    self.inputs.add(match.key, outcome.inputs)
                if new and transcript:
                    self._insert("transcripts", match.key, transcript)

    def retire(self, keys: Collection[str]) -> None:
        """Set these results aside, with every exam on these plays, so that they are played again."""
        if keys:
            query = "SELECT key FROM exams WHERE play IN (SELECT value FROM json_each(?))"
            exams = [key for (key,) in self.database.execute(query, [json.dumps(list(keys))])]
            columns = ("plays", "key"), ("transcripts", "play"), ("exams", "key"), ("exams", "play")
            retire(self.database, [*keys, *exams], columns)

    def forget_forfeits(self, matches: Iterable[Match]) -> int:
        """Retire those of the matches that ended in a forfeit, and return how many there were."""
        matches = list(matches)
        stored = self._results("plays", matches) + self._results("exams", matches)
        keys = [key for key, result in stored if json.loads(result)["cause"]]
        self.retire(keys)
        return len(keys)

    def has(self, match: Match) -> bool:
        table = "exams" if isinstance(match, Exam) else "plays"
        return bool(self.database.execute(f"SELECT 1 FROM {table} WHERE key = ?", [match.key]).fetchone())

    def played(self, plays: Iterable[Play]) -> dict[str, PlayResult]:
        """Return the results of those plays that are finished, by key."""
        return {key: PlayResult.model_validate_json(result) for key, result in self._results("plays", plays)}

    def examined(self, exams: Iterable[Exam]) -> dict[str, ExamResult]:
        return {key: ExamResult.model_validate_json(result) for key, result in self._results("exams", exams)}

    def transcripts_for(self, job: Job) -> dict[str, bytes]:
        """Return the transcripts that a job's exams are set on, by their plays' keys."""
        plays = {match.play.key for match in job.matches if isinstance(match, Exam)}
        query = "SELECT transcript FROM transcripts WHERE play = ?"
        return {play: self.database.execute(query, [play]).fetchone()[0] for play in plays}

    def transcript_refs(self, job: Job) -> dict[str, TranscriptRef]:
        """Return references to the same transcripts, for a cluster whose workers may have them already."""
        stored = self._results("plays", (match.play for match in job.matches if isinstance(match, Exam)))
        return {play: TranscriptRef(self._path, play, transcript_version(play, result)) for play, result in stored}

    def transcripts(self) -> Iterator[tuple[str, bytes]]:
        """Yield every stored transcript as (play key, serialised bytes)."""
        yield from self.database.execute("SELECT play, transcript FROM transcripts")

    def _insert(self, table: str, *row: object) -> bool:
        marks = ", ".join("?" * len(row))
        return bool(self.database.execute(f"INSERT OR IGNORE INTO {table} VALUES ({marks})", row).rowcount)

    def _results(self, table: str, matches: Iterable[Match]) -> list[tuple[str, str]]:
        query = f"SELECT key, result FROM {table} WHERE key IN (SELECT value FROM json_each(?))"
        return self.database.execute(query, [json.dumps([match.key for match in matches])]).fetchall()
