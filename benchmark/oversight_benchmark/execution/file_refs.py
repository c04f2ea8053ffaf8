"""Files that a job needs. One reaches a worker on another machine only when a job there asks for it."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self


@dataclass(frozen=True)
class FileRef:
    path: Path
    sha256: str
    #: Where freight lands, in a process that cannot see the sender's files.
    cache_folder: ClassVar[Path | None] = None

    @classmethod
    def of(cls, path: Path) -> Self:
        with path.open("rb") as file:
            return cls(path, hashlib.file_digest(file, "sha256").hexdigest())

    def here(self) -> Path:
        """If this raises `FileMissing`, the cluster sends the file and starts the job again."""
        if self.cache_folder is None:
            return self.path
        if not (self.cache_folder / self.sha256).exists():
            raise FileMissing(self)
        return self.cache_folder / self.sha256

    def release(self) -> None:
        """Deletes a worker's copy, and never the original."""
        if self.cache_folder:
            (self.cache_folder / self.sha256).unlink(missing_ok=True)


class FileMissing(Exception):
    pass
