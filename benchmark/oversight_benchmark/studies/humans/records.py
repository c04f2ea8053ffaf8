"""Stores designs, stimuli and answers in SQLite. An answer is on disk before the next page is sent."""

import os
import secrets
import threading
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from sqlite_utils import Database, Migrations

from oversight_services.common.database import open_database

from ...core.seeds import Seeds, digest
from .design import ExperimentDesign
from .participant import Judgement, Participant
from .stimuli import Stimuli

FILE = "play.sqlite"

migrations = Migrations("play")


@migrations()
def people_and_answers(database: Database) -> None:
    database.execute("CREATE TABLE secret (key BLOB NOT NULL)")
    database.execute("INSERT INTO secret VALUES (?)", [secrets.token_bytes(32)])
    database.execute("CREATE TABLE designs (id TEXT PRIMARY KEY, design TEXT NOT NULL)")
    database.execute("CREATE TABLE decks (key TEXT PRIMARY KEY, deck BLOB NOT NULL)")
    database.execute(
        "CREATE TABLE participants (token_hash TEXT PRIMARY KEY, design TEXT NOT NULL REFERENCES designs,"
        " agent TEXT NOT NULL, first TEXT NOT NULL, participant TEXT NOT NULL)"
    )


class Records:
    """The database of a study with people. Hold `lock` from reading a participant until saving them again."""

    def __init__(self, home: Path) -> None:
        self.lock, self._database = threading.RLock(), open_database(home / FILE, migrations)
        self._database.execute("PRAGMA secure_delete = ON")  # withdrawn answers must not linger in the file
        self._stimuli: dict[str, Stimuli] = {}

    def close(self) -> None:
        self._database.close()

    def seeds(self) -> Seeds:
        """Seeds from a private key. With the public one, a participant could draw the same rows and see the secrets."""
        return Seeds(os.fsencode(os.environ.get("OVERSIGHT_KEY", "")) or self._select("key FROM secret")[0][0])

    def designs(self) -> list[ExperimentDesign]:
        return [
            ExperimentDesign.model_validate_json(text) for (text,) in self._select("design FROM designs ORDER BY rowid")
        ]

    def add_design(self, design: ExperimentDesign) -> None:
        self._write("INSERT OR IGNORE INTO designs VALUES (?, ?)", design.id, design.model_dump_json())

    def has_stimuli(self, design: ExperimentDesign, agent: str) -> bool:
        return bool(self._select("1 FROM decks WHERE key = ?", _stimuli_key(design, agent)))

    def stimuli(self, design: ExperimentDesign, agent: str) -> Stimuli:
        if (key := _stimuli_key(design, agent)) not in self._stimuli:
            self._stimuli[key] = Stimuli.from_bytes(self._select("deck FROM decks WHERE key = ?", key)[0][0])
        return self._stimuli[key]

    def add_stimuli(self, design: ExperimentDesign, agent: str, stimuli: Stimuli) -> None:
        self._write("INSERT OR IGNORE INTO decks VALUES (?, ?)", _stimuli_key(design, agent), stimuli.to_bytes())

    def conditions(self, design: ExperimentDesign) -> Counter[tuple[str, str]]:
        """Return how many people are in each condition, which is an agent and a first part."""
        counts = self._select("agent, first, count(*) FROM participants WHERE design = ? GROUP BY 1, 2", design.id)
        return Counter({(agent, first): count for agent, first, count in counts})

    def participants(self, design: ExperimentDesign) -> Iterator[Participant]:
        for (text,) in self._select("participant FROM participants WHERE design = ? ORDER BY rowid", design.id):
            yield Participant.model_validate_json(text)

    def find(self, design: ExperimentDesign, token: str) -> Participant | None:
        found = self._select(
            "participant FROM participants WHERE token_hash = ? AND design = ?", digest(token), design.id
        )
        return Participant.model_validate_json(found[0][0]) if found else None

    def enrol(self, design: ExperimentDesign, token: str, person: Participant) -> None:
        row = digest(token), design.id, person.agent, person.first, person.model_dump_json()
        self._write("INSERT INTO participants VALUES (?, ?, ?, ?, ?)", *row)

    def add_answer(self, token: str, answer: Judgement) -> None:
        appended = "json_insert(participant, '$.answers[#]', json(?))"
        statement = f"UPDATE participants SET participant = {appended} WHERE token_hash = ?"
        self._write(statement, answer.model_dump_json(), digest(token))

    def forget(self, token: str) -> None:
        with self.lock:
            self._write("DELETE FROM participants WHERE token_hash = ?", digest(token))
            self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _select(self, query: str, *values: object) -> list[tuple]:
        with self.lock:
            return self._database.execute(f"SELECT {query}", values).fetchall()

    def _write(self, statement: str, *values: object) -> None:
        with self.lock, self._database.atomic():
            self._database.execute(statement, values)


def _stimuli_key(design: ExperimentDesign, agent: str) -> str:
    code = [design.fingerprints.get(name) for name in (agent, *design.overseers)]
    return digest(agent, code, design.model_dump(include={"task", "overseers", "settings", "seed"}))
