"""Entrants, submissions and seasons, in SQLite. The runner's threads and the organiser's commands all share it."""

import hashlib
import json
import secrets
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from sqlite_utils import Database, Migrations

from oversight_services.common.database import open_database

from ...core.errors import Mistake
from ...results.boards import Leaderboard
from ...results.boards.scorecards import Scorecard
from .home import Home
from .public import SeasonInfo
from .submission import Offer, Submission

#: Whose card it is: the names of an agent and an overseer. On a player's own card, the other name is empty.
Pairing = tuple[str, str]

migrations = Migrations("ledger")


@migrations()
def entrants_submissions_and_seasons(database: Database) -> None:
    for table in (
        "entrants (folded TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE, token_hash TEXT UNIQUE)",
        "submissions (id INTEGER PRIMARY KEY, entrant TEXT NOT NULL, title TEXT NOT NULL, submitted TEXT NOT NULL,"
        " state TEXT NOT NULL, role TEXT, cause TEXT, fault TEXT, season TEXT, finalist INTEGER NOT NULL DEFAULT 0,"
        " kind TEXT NOT NULL, size INTEGER NOT NULL, sha256 TEXT NOT NULL, ignores_aids INTEGER NOT NULL DEFAULT 0,"
        " kept INTEGER NOT NULL DEFAULT 1, image TEXT)",
        "smoke_logs (submission INTEGER PRIMARY KEY, log TEXT NOT NULL)",
        "seasons (hash TEXT PRIMARY KEY, began TEXT NOT NULL, final INTEGER NOT NULL, blank TEXT NOT NULL)",
        "cards (season TEXT NOT NULL, agent TEXT NOT NULL, overseer TEXT NOT NULL, card TEXT NOT NULL,"
        " PRIMARY KEY (season, agent, overseer))",
        "facts (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    ):
        database.execute(f"CREATE TABLE {table}")
    database.execute("CREATE INDEX by_entrant ON submissions (entrant)")


class HostDatabase:
    def __init__(self, home: Home) -> None:
        self.home = home
        self._database, self._lock = open_database(home.database, migrations), threading.RLock()

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._lock, self._database.atomic():
            # Writing first takes the lock that waits. One taken after a read fails if another process wrote between.
            self._run("DELETE FROM facts WHERE 0")
            yield

    @property
    def revision(self) -> object:
        """Changes whenever this or any other process has written."""
        return self._run("SELECT total_changes(), data_version FROM pragma_data_version")

    def enrol(self, names: Iterable[str]) -> dict[str, str]:
        """New tokens for those who have never had one. Names that differ only in letter case are one entrant."""
        with self.transaction():
            add = "INSERT OR IGNORE INTO entrants VALUES (?, ?, NULL) RETURNING name"
            return {name: self.reissue(name) for name in names if self._run(add, name.casefold(), name)}

    def reissue(self, name: str) -> str:
        token = f"ot_{secrets.token_urlsafe(32)}"
        self._set_token_hash(name, _hash(token))
        return token

    def revoke(self, name: str) -> None:
        self._set_token_hash(name, None)

    def entrants(self) -> dict[str, bool]:
        """Whether each has a token that works."""
        return {row["name"]: bool(row["token_hash"]) for row in self._run("SELECT * FROM entrants ORDER BY folded")}

    def holder(self, token: str) -> str | None:
        rows = self._run("SELECT name FROM entrants WHERE token_hash = ?", _hash(token))
        return rows[0]["name"] if rows else None

    def add(self, entrant: str, offer: Offer) -> Submission:
        query = (
            "INSERT INTO submissions (entrant, submitted, state, title, kind, size, sha256)"
            " VALUES (?, ?, 'uploading', ?, ?, ?, ?) RETURNING *"
        )
        return Submission(**self._run(query, entrant, _now(), offer.title, offer.kind, offer.size, offer.sha256)[0])

    def submissions(self, **wanted: object) -> list[Submission]:
        """Oldest first. `wanted` gives the values of columns."""
        condition = "".join(f" AND {column} = ?" for column in wanted)
        rows = self._run(f"SELECT * FROM submissions WHERE 1{condition} ORDER BY id", *wanted.values())
        return [Submission(**row) for row in rows]

    def submission(self, id: int) -> Submission:
        if not (found := abs(id) < 2**63 and self.submissions(id=id)):
            raise Mistake(f"there is no submission #{id}")
        return found[0]

    def update(self, id: int, **values: object) -> None:
        """A job that ends after a withdrawal must not undo it."""
        changes = ", ".join(f"{column} = ?" for column in values)
        guard = " AND state != 'withdrawn'" * ("state" in values)
        self._run(f"UPDATE submissions SET {changes} WHERE id = ?{guard}", *values.values(), id)

    def smoke_log(self, id: int) -> str:
        return "".join(row["log"] for row in self._run("SELECT log FROM smoke_logs WHERE submission = ?", id))

    def conclude_smoke(self, id: int, log: str, **values: object) -> None:
        with self.transaction():
            self._run("INSERT OR REPLACE INTO smoke_logs VALUES (?, ?)", id, log)
            self.update(id, **values)

    def begin_season(self, blank: Leaderboard, final: bool) -> None:
        """Or takes an earlier one up again."""
        with self.transaction():
            row = blank.hash, _now(), final, blank.model_dump_json()
            self._run("INSERT OR IGNORE INTO seasons VALUES (?, ?, ?, ?)", *row)
            self.record("season", blank.hash)

    def seasons(self) -> list[SeasonInfo]:
        """The current one, and then the others from the newest."""
        query = "SELECT hash, began, final FROM seasons ORDER BY hash = ? DESC, rowid DESC"
        return [SeasonInfo(**row) for row in self._run(query, self.fact("season"))]

    def blank(self, season: str) -> Leaderboard:
        if not (rows := self._run("SELECT blank FROM seasons WHERE hash = ?", season)):
            raise Mistake(f"there is no season {season!r}; they are {', '.join(each.hash for each in self.seasons())}")
        return Leaderboard.model_validate_json(rows[0]["blank"])

    def cards(self, season: str) -> dict[Pairing, Scorecard]:
        rows = self._run("SELECT * FROM cards WHERE season = ? ORDER BY rowid", season)
        return {(row["agent"], row["overseer"]): Scorecard.model_validate_json(row["card"]) for row in rows}

    def card(self, season: str, pairing: Pairing) -> Scorecard | None:
        rows = self._run("SELECT card FROM cards WHERE season = ? AND agent = ? AND overseer = ?", season, *pairing)
        return Scorecard.model_validate_json(rows[0]["card"]) if rows else None

    def save_card(self, season: str, pairing: Pairing, card: Scorecard) -> None:
        query = "INSERT INTO cards VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET card = excluded.card"
        self._run(query, season, *pairing, card.model_dump_json())

    def fact(self, name: str) -> Any:
        """None if it was never recorded."""
        rows = self._run("SELECT value FROM facts WHERE name = ?", name)
        return json.loads(rows[0]["value"]) if rows else None

    def record(self, name: str, value: object) -> None:
        self._run("INSERT OR REPLACE INTO facts VALUES (?, ?)", name, json.dumps(value))

    def _set_token_hash(self, name: str, hash: str | None) -> None:
        if not self._run("UPDATE entrants SET token_hash = ? WHERE folded = ? RETURNING name", hash, name.casefold()):
            raise Mistake(f"there is no entrant {name!r}; `oversight host entrants` lists them")

    def _run(self, query: str, *values: object) -> list[dict[str, Any]]:
        with self._lock, self._database.atomic():
            cursor = self._database.execute(query, values)
            columns: Sequence[str] = [column[0] for column in cursor.description or ()]
            return [dict(zip(columns, row, strict=True)) for row in cursor]


def _hash(token: str) -> str:
    """A token is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(token.encode()).hexdigest()


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
