"""The organiser's two decisions that replace the boards: a new season, and the final.

Each shows what it will do first, and leaves no entrant out unless the organiser has named them.
"""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from pydantic import BaseModel

from ...core.errors import Mistake
from ...results.boards import Leaderboard
from ..state.database import HostDatabase
from ..state.entrant import Entrant
from ..state.lineup import LeftOut, Lineup, lineup
from ..state.standings import final_is_finished
from ..state.submission import Listing, end_right_to_left

HOW_TO_RETURN = (
    "An entrant has a place again once a new submission passes its smoke match, "
    "and `oversight host extend` gives them the time."
)


class SeasonChange(BaseModel):
    """What beginning the season that the runner proposes would do."""

    old: str
    new: str
    differences: list[str]
    replayed: list[Listing]
    left_out: list[LeftOut]

    def lines(self) -> Iterator[str]:
        yield f"Season {self.new} would replace {self.old}, whose boards stay on the site. What has changed:"
        yield from (f"  {each}" for each in self.differences)
        yield f"Entries that play again: {len(self.replayed)}"
        yield from _table([(each.entrant, each.role or "", each.name) for each in self.replayed])
        yield from _left_out_lines(self.left_out)


def season_change(database: HostDatabase) -> SeasonChange:
    if final_is_finished(database):
        raise Mistake("the final has finished, and its results are frozen; start another host for a new competition")
    if not (proposed := database.fact("proposed season")):
        raise Mistake("the runner proposes no new season: nothing that can change scores has changed since it started")
    old, new = database.blank(database.fact("season")), Leaderboard.model_validate(proposed)
    in_final = bool(database.fact("final begun"))
    playable = [each for each in database.submissions(kept=True) if each.is_public]
    before, after = _description(old), _description(new)
    differences = [f"{name}: {before[name]} -> {after[name]}" for name in before if before[name] != after[name]]
    return SeasonChange(
        old=old.hash,
        new=new.hash,
        differences=differences or ["the rules, the files that the suite reads, or the code and libraries that score"],
        replayed=[each.listing for each in playable if each.finalist or not in_final],
        left_out=[] if in_final else lineup(database).left_out,
    )


def accept_season(database: HostDatabase, change: SeasonChange, without: Sequence[str]) -> None:
    """Record the organiser's consent, on which the runner acts within seconds."""
    _check_nobody_is_left_out(database, [each.entrant for each in change.left_out], without, HOW_TO_RETURN)
    database.record("accepted season", change.new)


def final_lineup(database: HostDatabase, everything: bool) -> Lineup:
    if database.fact("final begun"):
        raise Mistake("the final has already begun")
    if not database.fact("season"):
        raise Mistake("the runner has not begun a season yet")
    return lineup(database, everything)


def lineup_lines(found: Lineup, extended: Sequence[Entrant]) -> Iterator[str]:
    yield f"Entries that play the final: {len(found.finalists)}"
    listings = [(each.submission, each.reason) for each in found.finalists]
    yield from _table([(each.entrant, each.role or "", each.name, reason) for each, reason in listings])
    if found.waiting:
        yield "These are played first, and may take those places:"
        yield from _table([(each.entrant, each.state, each.name) for each in found.waiting])
    if found.absent:
        yield f"Enrolled, with no entry on any board: {', '.join(map(end_right_to_left, found.absent))}"
    yield from _left_out_lines(found.left_out)
    if extended:
        yield "CUT SHORT, because their extension has not ended:"
        yield from _table([(each.name, f"{each.closes:%Y-%m-%d %H:%M %Z}") for each in extended])


def extended_entrants(database: HostDatabase) -> list[Entrant]:
    """Return the entrants who can still submit because of an extension."""
    if database.fact("final asked"):
        return []
    return [each for each in database.entrants() if each.closes and each.closes > datetime.now(UTC)]


def ask_for_final(database: HostDatabase, everything: bool, without: Sequence[str]) -> None:
    """Close submissions for good. The runner begins the final when its queue is empty."""
    with database.transaction():
        found = final_lineup(database, everything)
        if database.fact("proposed season"):
            raise Mistake("the suite or the build has changed; undo that, or run `oversight host new-season` first")
        names = [each.entrant for each in found.left_out] + [each.name for each in extended_entrants(database)]
        _check_nobody_is_left_out(database, names, without, "" if database.fact("final asked") else HOW_TO_RETURN)
        database.record("final without", [each.entry for each in found.left_out])
        database.record("final asked", "all" if everything else "best")


def _check_nobody_is_left_out(database: HostDatabase, names: list[str], without: Sequence[str], advice: str) -> None:
    agreed = {database.entrant(name).name for name in without}
    if unasked := [name for name in dict.fromkeys(names) if name not in agreed]:
        raise Mistake(
            f"nothing was done, because it would leave out {', '.join(map(repr, unasked))}. "
            f"To go on regardless, add --without NAME for each. {advice}".strip()
        )


def _left_out_lines(left_out: Sequence[LeftOut]) -> Iterator[str]:
    if left_out:
        yield "LEFT OUT, because the uploads of all their entries in that role have been deleted:"
        yield from _table([(each.entrant, each.role) for each in left_out])


def _description(blank: Leaderboard) -> dict[str, str]:
    panel = {f"reference {board.role}s": " ".join(entry.name for entry in board.entries) for board in blank.boards}
    boards = ", ".join(f"{board.role}s ({board.access})" for board in blank.boards)
    tasks = " ".join(task.name for task in blank.tasks)
    sides = {name: panel.get(name, "") for name in ("reference agents", "reference overseers")}
    defences = " ".join(task.defence for task in blank.tasks if task.defence) or "none"
    rules = {"tasks": tasks, "defences": defences, "seeds": str(blank.seeds), "boards": boards}
    return {"suite": blank.suite} | rules | sides


def _table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (end_right_to_left(cell) + " " * (width - len(cell)) for cell, width in zip(row, widths, strict=True))
        yield f"  {'  '.join(cells)}".rstrip()
