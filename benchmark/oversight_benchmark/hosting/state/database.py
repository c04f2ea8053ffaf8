"""Entrants, submissions and seasons, in SQLite. The runner's threads and the organiser's commands all share it."""

import hashlib
import json
import secrets
import threading
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, Literal

from sqlite_utils import Database, Migrations

from oversight_services.common.database import open_database

from ...core.errors import Mistake
from ...results.boards import Leaderboard
from ...results.boards.scorecards import Scorecard
from .entrant import Entrant
from .home import Home
from .public import SeasonInfo
from .submission import Offer, Submission

#: Whose scorecard it is: the names of an agent and an overseer. On a player's own scorecard, the other is empty.
Pairing = tuple[str, str]
#: The single values that the database keeps.
Fact = Literal[
    "season",  # the hash of the current season
    "suite",  # the name of its suite's "file", and the suite as "toml" for entrants
    "settings",  # the settings under which the runner last ran, as environment variables
    "proposed season",  # the empty boards of the season that the runner would play instead, if its hash differs
    "accepted season",  # the hash to which the organiser has consented
    "final asked",  # "best" or "all"
    "final without",  # the entries whose entrants the organiser has agreed to leave out
    "final begun",
    "qualifying season",  # the hash of the season that chose the finalists
    "frozen final",  # the boards of the finished final
]

ENTRANTS = "SELECT *, token_hash IS NULL AS revoked FROM entrants"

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


@migrations()
def identities_extensions_and_titles(database: Database) -> None:
    for column in "roster_name TEXT", "id TEXT", "email TEXT", "is_team INTEGER DEFAULT 0", "closes TEXT":
        database.execute(f"ALTER TABLE entrants ADD COLUMN {column}")
    for column in "first_title TEXT", "arrived TEXT", "chosen INTEGER DEFAULT 0", "rerun INTEGER DEFAULT 0":
        database.execute(f"ALTER TABLE submissions ADD COLUMN {column}")
    database.execute("UPDATE entrants SET roster_name = name")
    database.execute("UPDATE submissions SET first_title = title")
    database.execute(
        "UPDATE submissions SET arrived = submitted WHERE state != 'uploading' AND cause IS NOT 'upload never finished'"
    )


class HostDatabase:
    def __init__(self, home: Home) -> None:
        self.home = home
        self._database, self._lock = open_database(home.database, migrations), threading.RLock()

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._lock, self._database.atomic():
            # A transaction that writes first waits for the lock. One that reads first fails if another has written.
            self._run("DELETE FROM facts WHERE 0")
            yield

    @property
    def revision(self) -> object:
        """A value that changes whenever this or any other process has written."""
        return self._run("SELECT total_changes(), data_version FROM pragma_data_version")

    def add_entrant(self, entrant: Entrant) -> str:
        """Store a new entrant, and return their token. Only its hash is kept."""
        query = "INSERT INTO entrants (folded, name, roster_name, id, email, is_team) VALUES (?, ?, ?, ?, ?, ?)"
        details = entrant.roster_name, entrant.id, entrant.email, entrant.is_team
        self._run(query, entrant.name.casefold(), entrant.name, *details)
        return self.reissue(entrant.name)

    def entrants(self) -> list[Entrant]:
        return [Entrant(**row) for row in self._run(f"{ENTRANTS} ORDER BY folded")]

    def entrant(self, name: str) -> Entrant:
        """Find an entrant by name in any letter case, or else by e-mail address or id."""
        for condition in "folded = ?", "lower(email) = ?", "lower(id) = ?":
            if len(rows := self._run(f"{ENTRANTS} WHERE {condition}", _folded(name))) == 1:
                return Entrant(**rows[0])
        raise Mistake(f"there is no entrant {name!r}; `oversight host entrants` lists them")

    def update_entrant(self, name: str, **values: object) -> None:
        changes = ", ".join(f"{column} = ?" for column in values)
        self._run(f"UPDATE entrants SET {changes} WHERE name = ?", *values.values(), self.entrant(name).name)

    def rename_entrant(self, name: str, new_name: str) -> None:
        with self.transaction():
            old_name = self.entrant(name).name
            if self._run("SELECT 1 FROM entrants WHERE folded = ? AND name != ?", new_name.casefold(), old_name):
                raise Mistake(f"another entrant is called {new_name!r}")
            self._run(
                "UPDATE entrants SET name = ?, folded = ? WHERE name = ?", new_name, new_name.casefold(), old_name
            )
            self._run("UPDATE submissions SET entrant = ? WHERE entrant = ?", new_name, old_name)

    def reissue(self, name: str) -> str:
        """Return a new token for an entrant. Their old one stops working."""
        token = f"ot_{secrets.token_urlsafe(32)}"
        self.update_entrant(name, token_hash=_hash(token))
        return token

    def revoke(self, name: str) -> None:
        self.update_entrant(name, token_hash=None)

    def holder(self, token: str) -> str | None:
        """Return the name of the entrant whose token this is, if there is one."""
        rows = self._run("SELECT name FROM entrants WHERE token_hash = ?", _hash(token))
        return rows[0]["name"] if rows else None

    def add(self, entrant: str, offer: Offer) -> Submission:
        query = (
            "INSERT INTO submissions (entrant, submitted, state, title, first_title, kind, size, sha256)"
            " VALUES (?, ?, 'uploading', ?, ?, ?, ?, ?) RETURNING *"
        )
        row = entrant, now(), offer.title, offer.title, offer.kind, offer.size, offer.sha256
        return Submission(**self._run(query, *row)[0])

    def submissions(self, **wanted: object) -> list[Submission]:
        """Return the submissions whose columns have the `wanted` values, oldest first."""
        condition = "".join(f" AND {column} = ?" for column in wanted)
        rows = self._run(f"SELECT * FROM submissions WHERE 1{condition} ORDER BY id", *wanted.values())
        return [Submission(**row) for row in rows]

    def submission(self, id: int) -> Submission:
        if not (found := abs(id) < 2**63 and self.submissions(id=id)):
            raise Mistake(f"there is no submission #{id}")
        return found[0]

    def update(self, id: int, **values: object) -> None:
        """Set columns of a submission. A withdrawn one keeps its state, whatever a job that ends later reports."""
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
        """Make the season with these empty boards the current one. It may be one that was played before."""
        with self.transaction():
            row = blank.hash, now(), final, blank.model_dump_json()
            self._run("INSERT OR IGNORE INTO seasons VALUES (?, ?, ?, ?)", *row)
            self.record("season", blank.hash)

    def seasons(self) -> list[SeasonInfo]:
        """Return the current season, and then the others from the newest."""
        query = "SELECT hash, began, final FROM seasons ORDER BY hash = ? DESC, rowid DESC"
        return [SeasonInfo(**row) for row in self._run(query, self.fact("season"))]

    def blank(self, season: str) -> Leaderboard:
        """Return a season's boards with no results on them."""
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

    def forget_challenges(self, season: str, agent: str) -> None:
        """Delete the scorecards of entrants' overseers on this agent, so that they are made again."""
        self._run("DELETE FROM cards WHERE season = ? AND agent = ? AND overseer != ''", season, agent)

    def fact(self, name: Fact) -> Any:
        """Return what was recorded under this name, or None."""
        rows = self._run("SELECT value FROM facts WHERE name = ?", name)
        return json.loads(rows[0]["value"]) if rows else None

    def record(self, name: Fact, value: object) -> None:
        if value != self.fact(name):
            self._run("INSERT OR REPLACE INTO facts VALUES (?, ?)", name, json.dumps(value))

    def _run(self, query: str, *values: object) -> list[dict[str, Any]]:
        with self._lock, self._database.atomic():
            cursor = self._database.execute(query, values)
            columns: Sequence[str] = [column[0] for column in cursor.description or ()]
            return [dict(zip(columns, row, strict=True)) for row in cursor]


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split()).casefold()


def _hash(token: str) -> str:
    """A token is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(token.encode()).hexdigest()


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
