"""The runner's public files, parsed once for each change."""

import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel
from werkzeug.exceptions import NotFound, ServiceUnavailable

from ...results.boards import Leaderboard
from ..state.public import QUEUE, SITE, Queue, SeasonInfo, Site, board_file

Model = TypeVar("Model", bound=BaseModel)


@dataclass(frozen=True)
class Snapshot:
    """The published files at one moment."""

    site: Site
    queue: Queue
    season: SeasonInfo
    leaderboard: Leaderboard
    #: Changes when any of the files does.
    version: str
    #: The same, except that only the queue's length counts, which is all that most pages show of it.
    coarse_version: str


class Snapshots:
    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._files: dict[str, tuple[int, Any]] = {}

    def latest(self, season: str | None = None) -> Snapshot:
        """Return what is published now, with the boards of the current season or of the one named."""
        with self._lock:
            site_time, site = self._read(SITE, Site)
            if not (chosen := next((each for each in site.seasons if season in (None, each.hash)), None)):
                raise NotFound("there is no such season")
            queue_time, queue = self._read(QUEUE, Queue)
            board_time, leaderboard = self._read(board_file(chosen.hash), Leaderboard)
        version = f"{site_time:x}-{board_time:x}"
        return Snapshot(site, queue, chosen, leaderboard, f"{version}-{queue_time:x}", f"{version}-{len(queue.places)}")

    def _read(self, name: str, model: type[Model]) -> tuple[int, Model]:
        path = self._folder / name
        try:
            changed = path.stat().st_mtime_ns
            if name not in self._files or self._files[name][0] != changed:
                self._files[name] = changed, model.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            raise ServiceUnavailable("there are no boards to show yet", retry_after=2) from None
        return self._files[name]
