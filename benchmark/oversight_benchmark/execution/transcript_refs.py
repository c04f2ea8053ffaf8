"""Transcripts that stay on a cluster's workers, so that the client does not send one again for every exam."""

import io
import sqlite3
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from ..core.errors import Outage
from ..core.seeds import digest
from ..game.scores import PlayResult
from .file_refs import Ref, file_cache


@dataclass(frozen=True)
class TranscriptRef(Ref):
    """A transcript in the client's store."""

    database: Path
    play: str
    version: str

    @property
    def name(self) -> str:
        return self.version

    @property
    def key(self) -> str:
        return self.play

    def open(self) -> BinaryIO:
        query = "SELECT result, transcript FROM plays JOIN transcripts ON play = key WHERE key = ?"
        with closing(sqlite3.connect(self.database, timeout=60)) as database:  # the store's own is another thread's
            found = database.execute(query, [self.play]).fetchone()
        if not found or transcript_version(self.play, found[0]) != self.version:
            raise Outage("a play was replaced while its exam was starting")
        return io.BytesIO(found[1])


def transcript_version(play: str, result: str) -> str:
    """Name a transcript without reading it. A replayed match keeps its key, but its result holds the time it took."""
    return digest(play, result)


def read_transcripts(transcripts: Mapping[str, bytes | TranscriptRef]) -> dict[str, bytes]:
    """Return the bytes of each transcript, by its play's key. Raises `FileMissing` for those that this worker lacks."""
    refs = {play: each for play, each in transcripts.items() if isinstance(each, TranscriptRef)}
    paths = dict(zip(refs, file_cache.paths(*refs.values()), strict=True))
    return {play: each if isinstance(each, bytes) else paths[play].read_bytes() for play, each in transcripts.items()}


def keep_transcript(play: str, result: PlayResult, transcript: bytes) -> None:
    """On a cluster's worker, keep a transcript that was made here for the exams that will follow."""
    if file_cache.folder:
        file_cache.append(transcript_version(play, result.model_dump_json()), 0, transcript, is_last=True)
