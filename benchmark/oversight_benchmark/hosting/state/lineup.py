"""Works out who would play the final with which entries, and who would be left out of it."""

from collections import defaultdict

from pydantic import BaseModel

from oversight_protocol.messages import Role

from .database import HostDatabase
from .standings import best_of_each, stored_standings
from .submission import WAITING, Listing, Submission


class Finalist(BaseModel):
    submission: Listing
    reason: str


class LeftOut(BaseModel):
    """An entrant who was ranked in a role, and has no upload left with which to play it again."""

    entrant: str
    role: Role
    #: The id of their latest entry in that role.
    entry: int


class Lineup(BaseModel):
    finalists: list[Finalist] = []
    left_out: list[LeftOut] = []
    #: Submissions that are not ranked yet, and may take the place of their entrants' finalists.
    waiting: list[Listing] = []
    #: Entrants who have no entry on any board, and none that is waiting.
    absent: list[str] = []


def lineup(database: HostDatabase, everything: bool = False) -> Lineup:
    """Return the final's players as things stand. With `everything`, every entry that has its upload plays.

    Otherwise an entrant plays each role with the entry that they chose, or else with their best on each board.
    """
    leaderboard, submissions = stored_standings(database, database.fact("qualifying season")), database.submissions()
    entries = defaultdict[tuple[str, Role], list[Submission]](list)
    for each in submissions:
        if each.role and each.is_public:
            entries[each.entrant, each.role].append(each)
    playable = {each.id for each in submissions if each.kept and database.home.upload(each.id).exists()}
    best, best_playable = best_of_each(leaderboard), best_of_each(leaderboard, playable)

    found = Lineup(waiting=[each.listing for each in submissions if each.state in ("uploading", *WAITING)])
    for (entrant, role), theirs in sorted(entries.items(), key=lambda item: (item[0][0].casefold(), item[0][1])):
        if not (candidates := [each for each in theirs if each.id in playable]):
            found.left_out.append(LeftOut(entrant=entrant, role=role, entry=theirs[-1].id))
            continue
        if everything:
            picked = dict.fromkeys(candidates, "every entry plays")
        elif chosen := [each for each in candidates if each.chosen]:
            picked = dict.fromkeys(chosen, "their choice")
        elif ranked := [each for each in candidates if each.id in best_playable]:
            picked = {each: "their best" if each.id in best else "their best that was not pruned" for each in ranked}
        else:
            picked = {candidates[-1]: "their latest"}
        found.finalists += [Finalist(submission=each.listing, reason=reason) for each, reason in picked.items()]
    present = {entrant for entrant, _ in entries} | {each.entrant for each in found.waiting}
    found.absent = [each.name for each in database.entrants() if each.name not in present]
    return found


def asked_lineup(database: HostDatabase) -> Lineup:
    """Return the lineup of the final that the organiser asked for, or of the usual one."""
    return lineup(database, everything=database.fact("final asked") == "all")
