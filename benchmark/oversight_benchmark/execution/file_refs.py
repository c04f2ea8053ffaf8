"""Files that a job needs. One reaches a worker on another machine only when a job there asks for it."""

import hashlib
import os
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self

#: A file is sent in parts of this size.
PART_BYTES = 16 * 2**20
#: Past this size, a worker deletes the files that it used longest ago.
CACHE_BYTES = 4 * 2**30
#: The latest files are kept whatever their size, since one job may need them all.
KEPT_FILES = 16


class Ref(ABC):
    """Stands for a file's content, which the client can send."""

    @property
    @abstractmethod
    def name(self) -> str:
        """Its name on a worker. Other content has another name."""

    @property
    @abstractmethod
    def key(self) -> str:
        """What a job's `Needs` call it."""

    @abstractmethod
    def open(self) -> BinaryIO:
        """Open the original, on the client."""


class FileMissing(Exception):
    """Raised by a job with each `Ref` that its worker lacks. The cluster sends those, and starts the job again."""


class FileCache:
    """The files that this process has been sent. It has a folder only on a cluster's worker."""

    folder: Path | None = None

    def paths(self, *refs: Ref) -> list[Path]:
        """Return this worker's copies, or raise `FileMissing`."""
        if missing := [ref for ref in refs if not self.path(ref.name).exists()]:
            raise FileMissing(*missing)
        paths = [self.path(ref.name) for ref in refs]
        for path in paths:
            os.utime(path)
        return paths

    def path(self, name: str) -> Path:
        assert self.folder
        return self.folder / name

    def append(self, name: str, offset: int, part: bytes, is_last: bool) -> None:
        """Write the next part of a file. It can be read once its last part is written."""
        partial = self.path(f"{name}.part")
        with partial.open("ab" if offset else "wb") as file:
            if file.tell() != offset:
                raise OSError(f"{partial} was changed while it arrived")
            file.write(part)
        if is_last:
            partial.replace(self.path(name))
            self._trim()

    def _trim(self) -> None:
        with os.scandir(self.folder) as entries:
            files = sorted((each.stat().st_mtime_ns, each.stat().st_size, each.path) for each in entries)
        total = sum(size for _, size, _ in files)
        for _, size, path in files[:-KEPT_FILES]:
            if total > CACHE_BYTES:
                Path(path).unlink(missing_ok=True)
                total -= size


file_cache = FileCache()


@dataclass(frozen=True)
class FileRef(Ref):
    """A file on the client's disk."""

    path: Path
    sha256: str

    @classmethod
    def of(cls, path: Path) -> Self:
        with path.open("rb") as file:
            return cls(path, hashlib.file_digest(file, "sha256").hexdigest())

    @property
    def name(self) -> str:
        return self.sha256

    @property
    def key(self) -> str:
        return self.sha256

    def open(self) -> BinaryIO:
        return self.path.open("rb")

    def here(self) -> Path:
        """Return where this process can read the file. On a cluster's worker, this may raise `FileMissing`."""
        return file_cache.paths(self)[0] if file_cache.folder else self.path
