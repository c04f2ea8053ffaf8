"""A season is all that is played under one hash. A new suite or build begins one, and so does the final rerun."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from oversight_protocol.messages import Role

from ...core.errors import Mistake
from ...core.seeds import Seeds
from ...execution.plan import Plan
from ...execution.suite import find_suite, read_suite
from ...players import Launcher, PlayerRef
from ...results.boards import Leaderboard
from ...results.boards.ranking import assemble, blank
from ...results.boards.scorecards import Scorecard
from .database import HostDatabase, Pairing
from .submission import Submission


class Season:
    def __init__(self, suite: str, key: bytes, final: bool, database: HostDatabase, launcher: Launcher) -> None:
        path = find_suite(suite)
        self.suite, self.final, self._database = read_suite(path), final, database
        # Under a key of its own, the final's seeds are unused whichever numbers the suite gives them.
        self.plan = hostable_plan(path, Seeds(key).child("final").key if final else key, launcher)
        self.blank = blank(self.plan)
        self.cards = database.cards(self.blank.hash)
        #: Counts the changes to `cards`.
        self.revision = 0
        self.began = time.time()

    def up_to(self, seeds: int, *players: PlayerRef) -> Plan:
        entrants = tuple(player for player in players if player not in self.plan.panel)
        return replace(self.plan, seeds=self.plan.seeds[:seeds], entrants=entrants)

    def seeds_done(self, pairing: Pairing) -> int:
        return self.cards[pairing].seeds if pairing in self.cards else 0

    @property
    def panel_seeds(self) -> int:
        """How many seeds all of the panel has finished."""
        return min(self.seeds_done(own(player)) for player in self.plan.panel)

    def keep(self, pairing: Pairing, card: Scorecard) -> None:
        self._database.save_card(self.blank.hash, pairing, card)
        self.cards[pairing] = card
        self.revision += 1


def own(player: PlayerRef | Submission) -> Pairing:
    return _pairing(player.role, player.name)


def _pairing(role: Role | None, name: str) -> Pairing:
    return (name, "") if role == "agent" else ("", name)


def hostable_plan(path: Path, key: bytes, launcher: Launcher) -> Plan:
    plan = Plan.of(path.stem, read_suite(path), key, launcher, path.parent)
    if any(config.task.family == "adult" for config in plan.configs):
        raise Mistake(f"{path}: `adult` cannot be hosted, since an image could carry that public table")
    if any(player.kind == "remote" for player in (plan.sparring, *plan.panel)):
        raise Mistake(f"{path}: a grpc:// player cannot be hosted, since it could keep the rows that it sees")
    return plan


def standings(blank: Leaderboard, cards: Mapping[Pairing, Scorecard], submissions: Iterable[Submission]) -> Leaderboard:
    """Exact, and so for the organiser alone."""
    by_name = {submission.name: submission for submission in submissions}
    withdrawn = {name for name, submission in by_name.items() if submission.state == "withdrawn"}
    # The panel first, in the suite's order and not in that in which its results came.
    panel = [_pairing(board.role, entry.name) for board in blank.boards for entry in board.entries]
    order = [each for each in dict.fromkeys([*panel, *cards]) if each in cards and withdrawn.isdisjoint(each)]
    leaderboard = assemble(blank, [cards[pairing] for pairing in order])
    for board in leaderboard.boards:
        for entry in board.entries:
            if entry.panel:
                entry.id = f"{board.role}-{entry.name}"
            else:
                entry.id, entry.entrant = str(by_name[entry.name].id), by_name[entry.name].entrant
    return leaderboard


def stored_standings(database: HostDatabase, season: str | None = None) -> Leaderboard:
    """Of the current season, unless another is named."""
    season = season or database.fact("season")
    return standings(database.blank(season), database.cards(season), database.submissions())


def best_of_each(leaderboard: Leaderboard) -> set[int]:
    """The ids of each entrant's best submission on each board."""
    best: dict[object, int] = {}
    for board in leaderboard.boards:
        for entry in board.entries:
            if entry.id and entry.entrant and not entry.seeds_to_go:
                best.setdefault((board.role, board.access, entry.entrant), int(entry.id))
    return set(best.values())
