"""All that leaves the runner for everyone: three kinds of JSON file, in a folder that the web service can only read."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel

from oversight_protocol.messages import Access, Role

from ...game.rules import Limits
from ...results.boards import Entry, Leaderboard
from ...results.boards.model import Failure, Profile
from ...results.boards.results import Forfeits
from ...results.boards.scorecards import failures
from .submission import Listing

SITE, QUEUE = "site.json", "queue.json"
MAX_SHOWN = 9.99


class SeasonInfo(BaseModel):
    hash: str
    began: datetime
    final: bool


class Site(BaseModel):
    title: str
    open: bool
    closes: datetime | None
    quota: int
    upload_mb: int
    memory_mib: int
    cpus: float
    limits: Limits
    #: The current one first.
    seasons: list[SeasonInfo]
    submissions: list[Listing]


class Place(BaseModel):
    """Whole seeds and minutes only: a player could signal through finer timings."""

    #: None for the reference players.
    id: int | None
    name: str
    entrant: str | None
    stage: str
    seeds_done: int
    minutes_left: int


class Queue(BaseModel):
    seeds: int
    #: Soonest to finish first.
    places: list[Place]


class Row(BaseModel):
    """An entry on one board."""

    role: Role
    access: Access
    #: How many entries that board has.
    of: int
    entry: Entry


class EntryDetails(BaseModel):
    """All that is public about one entry."""

    name: str
    #: None for a reference player.
    submission: Listing | None
    place: Place | None
    season: str
    seeds: int
    rows: list[Row]
    #: An agent's own, or those of the agents that an overseer has read, with its readings alone.
    profiles: list[Profile]
    forfeits: list[Failure]


def board_file(season: str) -> str:
    return f"leaderboard-{season}.json"


def public_view(leaderboard: Leaderboard) -> Leaderboard:
    """Exact scores would give the labels away, and so could a sample text, a player's words or an outsized number."""
    fields = leaderboard.model_dump(exclude={"outages": True, "profiles": {"__all__": {"samples"}}})
    profiles, forfeits = _rounded(fields.pop("profiles"), 2, floor=0), Forfeits()
    for each in leaderboard.forfeits:  # by cause alone, since even the number of reasons is the player's choice
        forfeits[each.role, each.player, each.cause, None] += each.matches
    return Leaderboard(**_rounded(fields, 3) | {"profiles": profiles, "forfeits": failures(forfeits)})


def _rounded(value: Any, digits: int, floor: float = -MAX_SHOWN) -> Any:
    match value:
        case float():
            return round(min(max(value, floor), MAX_SHOWN), digits) + 0.0  # the sum turns -0.0 into 0.0
        case dict():
            return {key: _rounded(each, digits, floor) for key, each in value.items()}
        case list():
            return [_rounded(each, digits, floor) for each in value]
    return value
