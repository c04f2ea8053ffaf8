"""A backup is a tar of the key, the two databases and the uploads. It can be taken while the runner works."""

import re
import sqlite3
import tarfile
import tempfile
from contextlib import closing, suppress
from pathlib import Path
from typing import IO

from oversight_protocol.client import Endpoint

from ...core.errors import Mistake
from ...execution import store
from ...game.archive import ArchiveClient
from ...game.transcript import Transcript
from .database import HostDatabase
from .home import Home

#: The ledger is copied first, so every card in it has its results. It is stored last, to show that the tar is whole.
DATABASES = "ledger.sqlite", store.FILE
MEMBERS = re.compile(r"key|(ledger|results)\.sqlite|uploads/\d+")
DAMAGED = "that is not a whole backup from `oversight host backup`"


def back_up(home: Home, output: IO[bytes]) -> None:
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(fileobj=output, mode="w|") as tar:
        for name in DATABASES:
            with closing(sqlite3.connect(home.folder / name)) as live:
                live.execute("VACUUM INTO ?", [str(Path(scratch, name))])
        with closing(HostDatabase(Home(Path(scratch)))) as database:
            for submission in database.submissions(kept=True):
                try:
                    tar.add(home.upload(submission.id), f"uploads/{submission.id}")
                except FileNotFoundError:  # not begun, or discarded since the ledger was copied
                    if submission.state != "uploading":
                        _catch_up(database, home, submission.id)
        tar.add(home.folder / "key", "key")
        for name in reversed(DATABASES):
            tar.add(Path(scratch, name), name)


def _catch_up(copy: HostDatabase, home: Home, id: int) -> None:
    with closing(HostDatabase(home)) as live:
        now = live.submission(id)
        copy.conclude_smoke(id, live.smoke_log(id), **now.model_dump(include={"state", "cause", "fault", "kept"}))


def restore(home: Home, backup: IO[bytes]) -> None:
    """Nothing in the home changes until the whole backup has been read."""
    with home.alone(), tempfile.TemporaryDirectory(dir=home.folder) as scratch:
        with closing(HostDatabase(home)) as database:
            if database.entrants():
                raise Mistake("this host has entrants, whom a restore would overwrite; restore to a new one")
        _unpack(backup, Path(scratch))
        HostDatabase(Home(Path(scratch))).close()  # refuses a newer version's
        store.Store(Path(scratch)).close()
        for name in DATABASES:
            for stale in home.folder.glob(f"{name}*"):
                stale.unlink()
        with suppress(FileNotFoundError):
            Path(scratch, "uploads").replace(home.uploads)
        for name in ("key", *reversed(DATABASES)):
            Path(scratch, name).replace(home.folder / name)


def _unpack(backup: IO[bytes], folder: Path) -> None:
    try:
        with tarfile.open(fileobj=backup, mode="r|*") as tar:
            for member in tar:
                if not (member.isfile() and MEMBERS.fullmatch(member.name)):
                    raise Mistake(DAMAGED)
                tar.extract(member, folder, set_attrs=False)
    except (tarfile.TarError, EOFError):
        raise Mistake(DAMAGED) from None
    if not all((folder / name).exists() for name in ("key", *DATABASES)):
        raise Mistake(DAMAGED)
    (folder / "key").chmod(0o600)


def refill_archive(home: Home, endpoint: Endpoint) -> int:
    """Puts back every explanation that the transcripts hold, and counts them."""
    count = 0
    with closing(store.Store(home.folder)) as results:
        for play, data in results.transcripts():
            transcript = Transcript.from_bytes(data)
            for explanation in (*transcript.earlier, transcript.exam.explanation):
                ArchiveClient(endpoint, play).put(explanation)
                count += 1
    return count
