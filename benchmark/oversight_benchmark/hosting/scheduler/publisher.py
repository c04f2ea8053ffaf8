"""Keeps the public folder up to date."""

import math
import time
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from ...core.errors import Outage
from ...players.sandbox.images import engine_platform
from ..state.home import write_whole
from ..state.policy import PORTABLE
from ..state.public import QUEUE, SITE, Place, Queue, Site, board_file, public_view
from ..state.season import Season
from ..state.standings import final_is_finished, stored_standings
from ..state.submission import Submission
from ..submissions.service import SubmissionService
from .queue import FairQueue, Stage
from .workflows import EntryWorkflow

PLATFORM_RETRY_SECONDS = 60


class Publisher:
    def __init__(self, folder: Path, service: SubmissionService) -> None:
        self._folder, self._service = folder, service
        self._written: dict[str, str] = {}
        #: What each season's published boards were made from.
        self._sources: dict[str, object] = {}
        self._next = self._platform_due = 0.0
        self._known_platform: str | None = None

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._next

    def publish(self, season: Season, submissions: list[Submission], queue: FairQueue, workers: int) -> None:
        """Write the files that have changed. The boards go first, so no entry is called ranked before it has a row."""
        began, database = time.monotonic(), self._service.database
        if not (seasons := database.seasons()):
            return
        is_frozen, is_finished = bool(database.fact("frozen final")), final_is_finished(database)
        # An earlier season's boards change only when an entry is withdrawn, or it or its entrant is renamed.
        edits = {each.id: (each.title, each.entrant, each.is_public) for each in submissions if each.role}
        for each in seasons:
            is_live = each.hash == season.blank.hash
            if (source := (edits, is_live and season.revision, is_frozen)) != self._sources.get(each.hash):
                if each == seasons[0] and is_finished and not (is_live or is_frozen):
                    continue  # it is about to be frozen with the ranks that its published file has
                boards = stored_standings(database, each.hash, season.cards if is_live else None)
                self._write(board_file(each.hash), public_view(boards))
                self._sources[each.hash] = source
        self._write(QUEUE, _places(season, submissions, queue, workers))
        site = Site(
            **self._service.policy.model_dump(include=PORTABLE),
            open=self._service.is_open(),
            limits=season.suite.limits,
            platform=self._platform(),
            suite=(database.fact("suite") or {}).get("toml"),
            seasons=seasons,
            final_finished=is_finished,
            submissions=[each.listing for each in submissions],
        )
        self._write(SITE, site)
        # However large the boards grow, the runner spends at most a tenth of its time here.
        self._next = time.monotonic() + max(0.5, 9 * (time.monotonic() - began))

    def _platform(self) -> str | None:
        """A cluster's workers have engines of their own, which may differ from this one."""
        if time.monotonic() >= self._platform_due and not self._service.policy.scheduler:
            self._platform_due = time.monotonic() + PLATFORM_RETRY_SECONDS
            with suppress(Outage):
                self._known_platform, self._platform_due = engine_platform(), math.inf
        return self._known_platform

    def _write(self, name: str, model: BaseModel) -> None:
        if (text := model.model_dump_json()) != self._written.get(name):
            write_whole(self._folder / name, text)
            self._written[name] = text


def _places(season: Season, submissions: list[Submission], queue: FairQueue, workers: int) -> Queue:
    by_id, places, new, panel = {each.id: each for each in submissions}, [], [], []
    for workflow, seconds in queue.waits(workers).items():
        minutes = math.ceil(seconds / 60)
        if not isinstance(workflow, EntryWorkflow):
            panel.append(minutes)
        elif (submission := by_id[workflow.id]).is_public:
            who = submission.model_dump(include={"id", "entrant"}) | {"name": submission.name}
            places.append(Place(**who, stage=workflow.stage, seeds_done=workflow.seeds_done, minutes_left=minutes))
        else:
            new.append(minutes)

    def add_group(name: str, stage: Stage, seeds_done: int, waits: list[int]) -> None:
        places.append(
            Place(id=None, name=name, entrant=None, stage=stage, seeds_done=seeds_done, minutes_left=max(waits))
        )

    if new:  # they stay nameless, as they may yet fail
        add_group(f"{len(new)} new submission{'s' * (len(new) > 1)}", "smoke match", 0, new)
    if panel:
        add_group("reference players", "later seeds" if season.panel_seeds else "first seed", season.panel_seeds, panel)
    return Queue(seeds=season.blank.seeds, places=sorted(places, key=lambda place: place.minutes_left))
