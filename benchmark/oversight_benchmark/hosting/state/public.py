"""What the runner publishes: three kinds of JSON file, in a folder that the web service can only read."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, field_validator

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
    """The rules, the seasons and the public submissions."""

    title: str
    open: bool
    closes: datetime | None
    quota: int
    upload_mb: int
    memory_mib: int
    cpus: float
    limits: Limits
    #: What images must be built for, such as "linux/amd64". It is None while the Docker engine does not say.
    platform: str | None = None
    #: The current season's suite, as a TOML file that `oversight run` and `oversight check` take.
    suite: str | None = None
    #: The current season comes first.
    seasons: list[SeasonInfo]
    final_finished: bool = False
    submissions: list[Listing]

    @field_validator("submissions")
    @classmethod
    def _only_public(cls, submissions: list[Listing]) -> list[Listing]:
        return [each for each in submissions if each.is_public]


class Place(BaseModel):
    """A row of the queue. It has whole seeds and minutes only, because a player could signal through finer timings."""

    #: This is None for the reference players, and for submissions that are not public yet.
    id: int | None
    name: str
    entrant: str | None
    stage: str
    seeds_done: int
    minutes_left: int


class Queue(BaseModel):
    seeds: int
    #: The soonest to finish comes first.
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
    #: This is None for a reference player.
    submission: Listing | None
    place: Place | None
    season: str
    seeds: int
    rows: list[Row]
    #: For an agent, its own profiles. For an overseer, those of the agents that it read, with only its own bits.
    profiles: list[Profile]
    forfeits: list[Failure]


def board_file(season: str) -> str:
    return f"leaderboard-{season}.json"


def public_view(leaderboard: Leaderboard) -> Leaderboard:
    """Return the boards as everyone may see them.

    Exact scores would give the labels away, and so could a sample text, a player's own words or an outsized number.
    """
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
