"""Keeps the public folder up to date."""

import math
import time
from pathlib import Path

from pydantic import BaseModel

from .desk import Desk
from .home import write_whole
from .lanes import EntryLane
from .public import QUEUE, SITE, Place, Queue, Site, blurred, board_file
from .queue import FairQueue
from .season import Season, standings, stored_standings
from .submission import Submission


class Publisher:
    def __init__(self, folder: Path, desk: Desk) -> None:
        self._folder, self._desk = folder, desk
        self._written: dict[str, str] = {}
        self._boards_seen: object = None
        self._withdrawn: set[int] | None = None
        self._next = 0.0

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._next

    def publish(self, season: Season, submissions: list[Submission], queue: FairQueue, workers: int) -> None:
        """The boards go first, so that the site never calls an entry ranked before its row is there."""
        began, ledger, policy = time.monotonic(), self._desk.ledger, self._desk.policy
        withdrawn, seasons = {each.id for each in submissions if each.state == "withdrawn"}, ledger.seasons()
        if (seen := (season.blank.hash, season.revision, withdrawn)) != self._boards_seen:
            self._write(board_file(season.blank.hash), blurred(standings(season.blank, season.cards, submissions)))
        for earlier in seasons[1:] if withdrawn != self._withdrawn else ():
            self._write(board_file(earlier.hash), blurred(stored_standings(ledger, earlier.hash)))
        self._boards_seen, self._withdrawn = seen, withdrawn
        self._write(QUEUE, _places(season, submissions, queue, workers))
        site = Site(
            **policy.model_dump(include={"title", "closes", "quota", "upload_mb", "memory_mib", "cpus"}),
            open=self._desk.is_open,
            limits=season.suite.limits,
            seasons=seasons,
            submissions=[each.listing for each in submissions if each.id not in withdrawn],
        )
        self._write(SITE, site)
        # However large the boards grow, the runner spends at most a tenth of its time here.
        self._next = time.monotonic() + max(0.5, 9 * (time.monotonic() - began))

    def _write(self, name: str, model: BaseModel) -> None:
        if (text := model.model_dump_json()) != self._written.get(name):
            write_whole(self._folder / name, text)
            self._written[name] = text


def _places(season: Season, submissions: list[Submission], queue: FairQueue, workers: int) -> Queue:
    by_id, waits = {each.id: each for each in submissions}, queue.waits(workers)
    places = [
        Place(
            id=lane.id,
            name=by_id[lane.id].name,
            entrant=lane.entrant,
            stage=lane.stage,
            seeds_done=lane.seeds_done,
            minutes_left=math.ceil(seconds / 60),
        )
        for lane, seconds in waits.items()
        if isinstance(lane, EntryLane)
    ]
    if panel := [seconds for lane, seconds in waits.items() if lane.entrant is None]:
        done = season.panel_seeds
        stage, minutes = "later seeds" if done else "first seed", math.ceil(max(panel) / 60)
        places.append(
            Place(id=None, name="reference players", entrant=None, stage=stage, seeds_done=done, minutes_left=minutes)
        )
    return Queue(seeds=season.blank.seeds, places=sorted(places, key=lambda place: place.minutes_left))
