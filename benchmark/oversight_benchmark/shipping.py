"""Gets a player's image onto the engine of whichever worker plays it, and its log back."""

import gzip
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal

from .errors import Mistake, Outage
from .freight import Freight
from .jobs import Exam, Job, Match, Result, Series, work
from .players import Player, Venue
from .sandbox import Sandbox, image_id, load_image, remove_image, script_image
from .sandbox.engine import engine
from .sandbox.images import SLOW_SECONDS

IDLE_SECONDS = 24 * 3600

#: The images that this process made, and when it last used each, by their uploads' digests.
_made: dict[str, tuple[str, float]] = {}


@dataclass(frozen=True)
class Upload:
    """A saved image or a lone Python file."""

    freight: Freight
    kind: Literal["image", "file"]
    #: The id that its image has on some engine, which may be this one.
    known_as: str | None = None

    def image(self, sandbox: Sandbox) -> str:
        """Its id on this machine's engine. Raises `Mistake` if it cannot be run."""
        digest = self.freight.sha256
        with suppress(Mistake):
            if digest in _made:
                _made[digest] = image_id(_made[digest][0]), time.monotonic()
                return _made[digest][0]
        with suppress(Mistake):
            if self.known_as:
                return image_id(self.known_as)
        path = self.freight.here()
        try:
            _remove_idle_images()
            _made[digest] = (script_image if self.kind == "file" else load_image)(path, sandbox), time.monotonic()
        finally:
            self.freight.release()
        return _made[digest][0]

    def accepted_image(self, sandbox: Sandbox) -> str:
        try:
            return self.image(sandbox)
        except Mistake as mistake:
            raise Outage(f"an image that was accepted once does not load: {mistake}") from None


def save_image(image: str, path: Path) -> None:
    """One image always gives the same bytes."""
    with engine(SLOW_SECONDS) as api, gzip.GzipFile(path, "wb", compresslevel=1, mtime=0) as file:
        file.writelines(api.get_image(image))


def needs_docker(job: Job) -> bool:
    return any(player.kind == "image" for match in job.matches for player in _performers(match))


def work_anywhere(
    job: Job, venue: Venue, transcripts: Mapping[str, bytes], uploads: Mapping[str, Upload]
) -> tuple[list[Result], str]:
    """The job's results, and what its containers printed. `uploads` are by their players' fingerprints."""
    image = cache(lambda fingerprint: uploads[fingerprint].accepted_image(venue.sandbox))

    def seated(match: Any) -> Any:
        uploaded = (player for player in _performers(match) if player.fingerprint in uploads)
        return replace(match, **{player.role: replace(player, source=image(player.fingerprint)) for player in uploaded})

    job = Series(tuple(map(seated, job.matches))) if isinstance(job, Series) else seated(job)
    with tempfile.NamedTemporaryFile("r", encoding="utf-8", prefix="oversight-") as log:
        results = work(job, replace(venue, sandbox=replace(venue.sandbox, log=Path(log.name))), transcripts)
        return results, log.read()


def _performers(match: Match) -> tuple[Player, ...]:
    return (match.overseer,) if isinstance(match, Exam) else (match.agent, match.overseer)


def _remove_idle_images() -> None:
    for digest, (image, used) in list(_made.items()):
        if time.monotonic() - used > IDLE_SECONDS:
            remove_image(image)
            del _made[digest]
