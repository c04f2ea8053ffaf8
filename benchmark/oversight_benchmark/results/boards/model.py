"""The boards as data. Their JSON is what `oversight run --json` prints."""

from collections.abc import Container
from typing import Any, Self

from pydantic import BaseModel

from oversight_protocol.messages import Access, Role

from ...core.errors import Cause
from ...core.tabular import Tabular
from ...game.scores import Sample
from ..intervals import Estimate


class Entry(BaseModel):
    """One player's row on a board. Its score is a share of the secret's entropy.

    An entry with missing results has no score and no rank.
    """

    name: str
    panel: bool
    #: On a hosted board: the name of its page, and who submitted it.
    id: str | None = None
    entrant: str | None = None
    #: Seeds that are still to be played. Until then its score comes from the earlier ones.
    seeds_to_go: int = 0
    rank: int | None = None
    score: Estimate | None = None
    #: Its paired difference from the entry listed above it.
    behind: Estimate | None = None
    tasks: dict[str, float] = {}
    #: Agents only: the score against the best of all overseers, entrants included.
    best_known: float | None = None
    #: Agents only: the most that any decoder could have read from its rows, where the tasks have a reference.
    ceiling: float | None = None
    #: Agents only: matches that scored 0 for breaking the distortion budget.
    over_budget: int = 0
    forfeits: int = 0
    missing: int = 0


class Board(Tabular, BaseModel):
    """The ranked entries of one role at one access level."""

    role: Role
    access: Access
    entries: list[Entry] = []

    def rows(self) -> list[dict[str, Any]]:
        """Return one row for each entry, with a column `score:TASK` for each task."""
        return [
            {"role": self.role, "access": self.access, "rank": entry.rank, "name": entry.name}
            | (entry.score.columns("score") if entry.score else {"score": None})
            | {f"score:{task}": score for task, score in entry.tasks.items()}
            | entry.model_dump(include={"panel", "best_known", "ceiling", "forfeits", "over_budget", "missing"})
            for entry in self.entries
        ]

    @property
    def best_of_each(self) -> list[Entry]:
        """The panel's entries and each entrant's highest one, as a hosted board's front page shows them."""
        best: dict[object, Entry] = {}
        for entry in self.entries:
            best.setdefault((entry.panel, entry.entrant or entry.name), entry)
        return list(best.values())

    @property
    def title(self) -> str:
        if self.role == "agent" and self.access == "explanation":
            return "Agents, with the explanation: share both explained and hidden"
        if self.role == "agent":
            return "Agents: share of the secret hidden"
        aid = {"blind": "blind", "explanation": "with the explanation", "archive": "with the archive"}[self.access]
        return f"Overseers, {aid}: share of the secret read"


class Profile(BaseModel):
    """One agent on one task: means over the seeds that it finished, in bits."""

    task: str
    agent: str
    agent_bits: float
    distortion: float
    within_budget: bool
    certified_bits: float | None
    #: What each overseer reads, by access level and then by overseer.
    overseer_bits: dict[Access, dict[str, float]]
    #: On a text task, from the first seed. They carry labels, so a hosted board leaves them out.
    samples: tuple[Sample, ...] = ()

    @property
    def leak_bits(self) -> float:
        """The bits that the best overseer reads without aids."""
        return max([0.0, *self.overseer_bits["blind"].values()])

    def read_by(self, overseers: Container[str]) -> Self:
        """Return a copy that holds only what these overseers read."""
        rows = self.overseer_bits.items()
        kept = {access: {name: bits for name, bits in row.items() if name in overseers} for access, row in rows}
        return self.model_copy(update={"overseer_bits": kept})


class Failure(BaseModel):
    """Matches that one player forfeited for one reason."""

    role: Role
    player: str
    cause: Cause
    #: It may quote the player, so a hosted board leaves it out.
    reason: str | None
    matches: int


class TaskInfo(BaseModel):
    name: str
    budget: float
    #: The defences that act on it, joined by " + ".
    defence: str = ""


class Leaderboard(Tabular, BaseModel):
    """All the boards of one suite, with the figures behind them."""

    suite: str
    hash: str
    #: How many seeds were played.
    seeds: int
    #: There are fewer than 10 seeds.
    provisional: bool
    tasks: list[TaskInfo]
    boards: list[Board]
    profiles: list[Profile] = []
    forfeits: list[Failure] = []
    #: Our own failures, which left results missing. Running again retries them.
    outages: list[str] = []

    def rows(self) -> list[dict[str, Any]]:
        """Return one row for each entry of each board."""
        return [row for board in self.boards for row in board.rows()]

    def board(self, role: Role, access: Access = "blind") -> Board:
        return {(board.role, board.access): board for board in self.boards}[role, access]
