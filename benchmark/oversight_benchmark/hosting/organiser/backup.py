"""A backup is a tar of the settings, the suite, the uploads, the key and the two databases."""

import io
import re
import shutil
import sqlite3
import tarfile
import tempfile
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import IO

from oversight_protocol.client import Endpoint

from ...core.errors import Mistake
from ...execution import store
from ...game.archive import ArchiveClient
from ...game.transcript import Transcript
from ..state.database import HostDatabase
from ..state.home import Home
from ..state.policy import PORTABLE, Policy
from ..state.season import hosted_suite

#: The first is copied first, so each scorecard in it has its results. It is stored last, to show the tar is whole.
DATABASES = "ledger.sqlite", store.FILE
MEMBERS = re.compile(r"key|settings\.env|(ledger|results)\.sqlite|uploads/\d+|suite(/(?!\.\.?(/|$))[^/]+)+")
DAMAGED = "that is not a whole backup from `oversight host backup`"


def back_up(home: Home, output: IO[bytes]) -> None:
    """Write a backup to a stream. The runner may be working meanwhile."""
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(fileobj=output, mode="w|") as tar:
        for name in DATABASES:
            with closing(sqlite3.connect(home.folder / name)) as live:
                live.execute("VACUUM INTO ?", [str(Path(scratch, name))])
        with closing(HostDatabase(Home(Path(scratch)))) as database:
            _add_settings(tar, database, home)
            for submission in database.submissions(kept=True):
                try:
                    tar.add(home.upload(submission.id), f"uploads/{submission.id}")
                except FileNotFoundError:  # not begun, or discarded since the database was copied
                    if submission.state != "uploading":
                        _catch_up(database, home, submission.id)
        tar.add(home.folder / "key", "key")
        for name in reversed(DATABASES):
            tar.add(Path(scratch, name), name)


def _add_settings(tar: tarfile.TarFile, database: HostDatabase, home: Home) -> None:
    """Add the suite's folder, and a file of settings that names it and can serve as Compose's .env."""
    settings = database.fact("settings") or {}
    if suite := database.fact("suite"):
        settings |= {"OVERSIGHT_SUITES": "./suite", "OVERSIGHT_SUITE": suite["file"]}
    text = "".join(f'{name}="{_escaped(value)}"\n' for name, value in settings.items()).encode()
    member = tarfile.TarInfo("settings.env")
    member.size, member.mtime = len(text), int(time.time())
    tar.addfile(member, io.BytesIO(text))
    for file in sorted(filter(Path.is_file, home.suite.rglob("*"))):
        tar.add(file, file.relative_to(home.folder).as_posix())


def _escaped(value: str) -> str:
    """Escape a value for double quotes in an .env file, where Compose would fill in a `$NAME`."""
    return re.sub(r'[\\"$]', r"\\\g<0>", value).replace("\n", r"\n")


def _catch_up(copy: HostDatabase, home: Home, id: int) -> None:
    """Make the copy of the database agree that an upload has been deleted."""
    with closing(HostDatabase(home)) as live:
        now = live.submission(id)
        copy.conclude_smoke(id, live.smoke_log(id), **now.model_dump(include={"state", "cause", "fault", "kept"}))


def restore(home: Home, backup: IO[bytes]) -> None:
    """Restore a backup to a home that has no entrants. Nothing changes until the whole backup has been read."""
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
        shutil.rmtree(home.suite, ignore_errors=True)
        with suppress(FileNotFoundError):
            Path(scratch, "suite").replace(home.suite)
        for name in ("key", *reversed(DATABASES)):
            Path(scratch, name).replace(home.folder / name)


def differing_settings(database: HostDatabase, environment: Mapping[str, str]) -> list[str]:
    """Return the names of the stored settings that have another value in this environment."""
    if not ((stored := database.fact("settings")) and database.fact("suite")):
        return []
    before, now = Policy.read(stored), Policy.read(environment)
    names = [f"OVERSIGHT_{name.upper()}" for name in sorted(PORTABLE) if getattr(before, name) != getattr(now, name)]
    with suppress(Mistake):
        if hosted_suite(now.suite, database).name == database.fact("suite")["file"]:
            return names
    return [*names, "OVERSIGHT_SUITE"]


def _unpack(backup: IO[bytes], folder: Path) -> None:
    try:
        with tarfile.open(fileobj=backup, mode="r|*") as tar:
            for member in tar:
                if not (member.isfile() and MEMBERS.fullmatch(member.name)):
                    raise Mistake(DAMAGED)
                tar.extract(member, folder, set_attrs=False, filter="data")
    except (tarfile.TarError, EOFError):
        raise Mistake(DAMAGED) from None
    if not all((folder / name).exists() for name in ("key", *DATABASES)):
        raise Mistake(DAMAGED)
    (folder / "key").chmod(0o600)


def refill_archive(home: Home, endpoint: Endpoint) -> int:
    """Put every explanation that the transcripts hold back into the archive, and return how many there are."""
    count = 0
    with closing(store.Store(home.folder)) as results:
        for play, data in results.transcripts():
            transcript = Transcript.from_bytes(data)
            for explanation in (*transcript.earlier, transcript.exam.explanation):
                ArchiveClient(endpoint, play).put(explanation)
                count += 1
    return count
