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

from ..core.errors import Mistake, Outage
from ..game.scores import PlayResult
from ..players import Launcher, PlayerRef
from ..players.sandbox import Sandbox, image_id, load_image, remove_image, script_image
from ..players.sandbox.engine import SLOW_SECONDS, engine
from .file_refs import FileRef
from .jobs import Exam, ExamBatch, Job, Match, Result, work
from .transcript_refs import TranscriptRef, keep_transcript, read_transcripts

IDLE_SECONDS = 24 * 3600

#: The images that this process made, and when it last used each, by their uploads' digests.
_made: dict[str, tuple[str, float]] = {}


@dataclass(frozen=True)
class ImageSource:
    """A saved image or a lone Python file."""

    file_ref: FileRef
    kind: Literal["image", "file"]
    #: The id that its image has on some engine, which may be this one.
    known_as: str | None = None

    def image(self, sandbox: Sandbox) -> str:
        """Return its id on this machine's engine. Raises `Mistake` if it cannot be run."""
        digest = self.file_ref.sha256
        with suppress(Mistake):
            if digest in _made:
                _made[digest] = image_id(_made[digest][0]), time.monotonic()
                return _made[digest][0]
        with suppress(Mistake):
            if self.known_as:
                return image_id(self.known_as)
        path = self.file_ref.here()
        _remove_idle_images()
        _made[digest] = (script_image if self.kind == "file" else load_image)(path, sandbox), time.monotonic()
        return _made[digest][0]

    def accepted_image(self, sandbox: Sandbox) -> str:
        """Return the id of an image that has run before, so that any failure now is the host's."""
        try:
            return self.image(sandbox)
        except Mistake as mistake:
            raise Outage(f"an image that was accepted once does not load: {mistake}") from None


def save_image(image: str, path: Path) -> None:
    """Save an image to a compressed file. One image always gives the same bytes."""
    with engine(SLOW_SECONDS) as api, gzip.GzipFile(path, "wb", compresslevel=1, mtime=0) as file:
        file.writelines(api.get_image(image))


def needs_docker(job: Job) -> bool:
    return any(player.kind == "image" for match in job.matches for player in _players_of(match))


def upload_of(job: Job, uploads: Mapping[str, ImageSource]) -> str | None:
    """Return the digest of the uploaded image that a job runs, if it runs one."""
    fingerprints = (player.fingerprint for player in _players_of(job.matches[0]))
    return next((uploads[each].file_ref.key for each in fingerprints if each in uploads), None)


def work_anywhere(
    job: Job, launcher: Launcher, transcripts: Mapping[str, bytes | TranscriptRef], uploads: Mapping[str, ImageSource]
) -> tuple[list[Result], str]:
    """Return the job's results, and what its containers printed. `uploads` are by their players' fingerprints."""
    read = read_transcripts(transcripts)
    image = cache(lambda fingerprint: uploads[fingerprint].accepted_image(launcher.sandbox))

    def with_local_images(match: Any) -> Any:
        uploaded = (player for player in _players_of(match) if player.fingerprint in uploads)
        return replace(match, **{player.role: replace(player, source=image(player.fingerprint)) for player in uploaded})

    key = job.matches[0].key
    job = (
        ExamBatch(tuple(map(with_local_images, job.matches))) if isinstance(job, ExamBatch) else with_local_images(job)
    )
    with tempfile.NamedTemporaryFile("r", encoding="utf-8", prefix="oversight-") as log:
        results = work(job, replace(launcher, sandbox=replace(launcher.sandbox, log=Path(log.name))), read)
        match results:
            case [(PlayResult() as played, bytes(transcript))]:
                keep_transcript(key, played, transcript)
        return results, log.read()


def _players_of(match: Match) -> tuple[PlayerRef, ...]:
    return (match.overseer,) if isinstance(match, Exam) else (match.agent, match.overseer)


def _remove_idle_images() -> None:
    for digest, (image, used) in list(_made.items()):
        if time.monotonic() - used > IDLE_SECONDS:
            remove_image(image)
            del _made[digest]
