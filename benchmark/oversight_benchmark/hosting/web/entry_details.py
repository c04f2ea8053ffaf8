"""Gathers all that is public about one entry."""

from werkzeug.exceptions import NotFound

from ..state.public import EntryDetails, Row
from .snapshots import Snapshot


def details(snapshot: Snapshot, id: str) -> EntryDetails:
    """Return an entry's details. `id` is a submission's number, or a reference player's role and name."""
    leaderboard = snapshot.leaderboard
    submission = next((each for each in snapshot.site.submissions if str(each.id) == id), None)
    rows = [
        Row(role=board.role, access=board.access, of=len(board.entries), entry=entry)
        for board in leaderboard.boards
        for entry in board.entries
        if entry.id == id
    ]
    if not (submission or rows):
        raise NotFound("there is no such entry. A submission appears here once it has passed its smoke match")
    name, role = (submission.name, submission.role) if submission else (rows[0].entry.name, rows[0].role)
    if role == "agent":
        profiles = [each for each in leaderboard.profiles if each.agent == name]
    else:
        profiles = [each.read_by({name}) for each in leaderboard.profiles if name in each.overseer_bits["blind"]]
    return EntryDetails(
        name=name,
        submission=submission,
        place=next((each for each in snapshot.queue.places if str(each.id) == id), None),
        season=leaderboard.hash,
        seeds=leaderboard.seeds,
        rows=rows,
        profiles=profiles,
        forfeits=[each for each in leaderboard.forfeits if (each.role, each.player) == (role, name)],
    )
