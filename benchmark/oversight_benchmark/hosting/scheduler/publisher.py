"""Keeps the public folder up to date."""

import math
import time
from pathlib import Path

from pydantic import BaseModel

from ..state.home import write_whole
from ..state.public import QUEUE, SITE, Place, Queue, Site, board_file, public_view
from ..state.season import Season, standings, stored_standings
from ..state.submission import Submission
from ..submissions.service import SubmissionService
from .queue import FairQueue
from .workflows import EntryWorkflow


class Publisher:
    def __init__(self, folder: Path, service: SubmissionService) -> None:
        self._folder, self._service = folder, service
        self._written: dict[str, str] = {}
        self._boards_seen: object = None
        self._withdrawn: set[int] | None = None
        self._next = 0.0

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._next

    def publish(self, season: Season, submissions: list[Submission], queue: FairQueue, workers: int) -> None:
        """The boards go first, so that the site never calls an entry ranked before its row is there."""
        began, database, policy = time.monotonic(), self._service.database, self._service.policy
        withdrawn, seasons = {each.id for each in submissions if each.state == "withdrawn"}, database.seasons()
        if (seen := (season.blank.hash, season.revision, withdrawn)) != self._boards_seen:
            self._write(board_file(season.blank.hash), public_view(standings(season.blank, season.cards, submissions)))
        for earlier in seasons[1:] if withdrawn != self._withdrawn else ():
            self._write(board_file(earlier.hash), public_view(stored_standings(database, earlier.hash)))
        self._boards_seen, self._withdrawn = seen, withdrawn
        self._write(QUEUE, _places(season, submissions, queue, workers))
        site = Site(
            **policy.model_dump(include={"title", "closes", "quota", "upload_mb", "memory_mib", "cpus"}),
            open=self._service.is_open,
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
            id=workflow.id,
            name=by_id[workflow.id].name,
            entrant=workflow.entrant,
            stage=workflow.stage,
            seeds_done=workflow.seeds_done,
            minutes_left=math.ceil(seconds / 60),
        )
        for workflow, seconds in waits.items()
        if isinstance(workflow, EntryWorkflow)
    ]
    if panel := [seconds for workflow, seconds in waits.items() if workflow.entrant is None]:
        done = season.panel_seeds
        stage, minutes = "later seeds" if done else "first seed", math.ceil(max(panel) / 60)
        places.append(
            Place(id=None, name="reference players", entrant=None, stage=stage, seeds_done=done, minutes_left=minutes)
        )
    return Queue(seeds=season.blank.seeds, places=sorted(places, key=lambda place: place.minutes_left))
