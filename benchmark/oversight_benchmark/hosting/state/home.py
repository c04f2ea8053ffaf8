"""The runner's files."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import Mistake


@dataclass(frozen=True)
class Home:
    folder: Path

    @property
    def database(self) -> Path:
        return self.folder / "ledger.sqlite"

    @property
    def uploads(self) -> Path:
        return self.folder / "uploads"

    def upload(self, submission: int) -> Path:
        return self.uploads / str(submission)

    def log(self, submission: int) -> Path:
        """What its ranked matches printed. That may hold labels, so only the organiser reads it."""
        return self.folder / "logs" / f"{submission}.log"

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Keeps out a second runner, and a restore."""
        self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        with (self.folder / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Mistake(f"a runner is using {self.folder}; stop it first") from None
            yield

    def key(self) -> bytes:
        """Made at first use. Whoever knows it can work out every label."""
        path = self.folder / "key"
        if not path.exists():
            write_whole(path, secrets.token_hex(32), mode=0o600)
        return path.read_bytes().strip()


def write_whole(path: Path, text: str, mode: int = 0o644) -> None:
    """A reader, or a restart, finds the old file or the new one and never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    with open(draft, "w", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
