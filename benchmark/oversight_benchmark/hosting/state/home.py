"""The folder in which the runner keeps everything."""

import fcntl
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import Mistake

#: The runner starts no match with less disk than this, so that the results of those in progress still fit.
MIN_FREE_BYTES = 200 * 10**6
RESERVE_BYTES = 8 * 2**20


@dataclass(frozen=True)
class Home:
    folder: Path

    @property
    def database(self) -> Path:
        return self.folder / "ledger.sqlite"

    @property
    def uploads(self) -> Path:
        return self.folder / "uploads"

    @property
    def suite(self) -> Path:
        """A folder with copies of the current season's suite and of the files that it needs."""
        return self.folder / "suite"

    @property
    def report(self) -> Path:
        """The runner's latest `RunnerReport`. The runner touches the file at each turn of its loop."""
        return self.folder / "report.json"

    def upload(self, submission: int) -> Path:
        return self.uploads / str(submission)

    def log(self, submission: int) -> Path:
        """The file of what a submission printed in ranked matches. It may hold labels, so it is the organiser's."""
        return self.folder / "logs" / f"{submission}.log"

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Hold the lock that keeps out a second runner or a restore. Raise `Mistake` if another process has it."""
        self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        with (self.folder / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Mistake(f"a runner is using {self.folder}; stop it first") from None
            yield

    def is_in_use(self) -> bool:
        """Say whether a runner or a restore holds the lock."""
        try:
            with self.alone():
                return False
        except Mistake:
            return True

    def key(self) -> bytes:
        """Return the secret key, which is made at first use. Whoever knows it can work out every label."""
        path = self.folder / "key"
        if not path.exists():
            write_whole(path, secrets.token_hex(32), mode=0o600)
        return path.read_bytes().strip()

    def free_bytes(self) -> int:
        return shutil.disk_usage(self.folder).free

    def keep_reserve(self) -> None:
        """Set some disk aside in a file. SQLite needs room to record anything, even that an upload was deleted."""
        if not (reserve := self.folder / "reserve").exists() and self.free_bytes() >= MIN_FREE_BYTES:
            reserve.write_bytes(os.urandom(RESERVE_BYTES))  # a file system might compress zeros away

    def use_reserve_if_full(self) -> None:
        if self.free_bytes() < RESERVE_BYTES:
            (self.folder / "reserve").unlink(missing_ok=True)


def write_whole(path: Path, text: str, mode: int = 0o644) -> None:
    """Replace a file in one step, so that a reader or a restart never finds a part of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    with open(draft, "w", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
