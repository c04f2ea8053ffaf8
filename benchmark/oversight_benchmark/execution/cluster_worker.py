"""What runs on a Dask worker: a job, and the copying of the files that it lacks."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import distributed

from oversight_protocol.loading import digest_files
from oversight_services.servers.catalogue import build_digest

from ..core.errors import Mistake, Outage
from .file_refs import PART_BYTES, FileMissing, FileRef, Ref, file_cache
from .sessions import join_session

PEER_SECONDS = 20

#: The workers that this one could not reach. It does not wait for them again during the same run.
_unreachable: set[tuple[str, str]] = set()


@cache
def whole_build() -> str:
    return build_digest() + digest_files(Path(__file__).parents[1].rglob("*.py"))


class RemoteCall:
    """A call that Dask will not look into. It would rebuild any dataclass or list that it saw among the arguments."""

    def __init__(
        self, build: str, session: str, files: Sequence[FileRef], function: Callable[..., Any], arguments: Sequence[Any]
    ) -> None:
        self.build, self.session, self.files, self.function, self.arguments = build, session, files, function, arguments


@dataclass(frozen=True)
class Reply:
    """A job's answer, or else the files that it needs first. Dask may have moved it, so this names the worker."""

    worker: str
    answer: Any = None
    missing: tuple[Ref, ...] = ()


def on_worker(call: RemoteCall) -> Reply:
    """Run a job, if this worker has the client's code and the user's files."""
    worker = distributed.get_worker()
    if call.build != whole_build():
        raise Mistake(f"the worker at {worker.address} has another version of informed-oversight")
    if worker.state.nthreads != 1:
        raise Mistake(f"the worker at {worker.address} has several threads; start workers with --nthreads 1")
    for file in call.files:
        if not (file.path.is_file() and FileRef.of(file.path) == file):
            raise Mistake(f"the worker at {worker.address} lacks {file.path}, or has another version of it")
    try:
        if not file_cache.folder or not file_cache.folder.is_relative_to(worker.local_directory):
            file_cache.folder = Path(worker.local_directory, "oversight")
            file_cache.folder.mkdir(mode=0o700, exist_ok=True)  # transcripts hold the secrets
            worker.handlers["oversight_read_part"] = _read_part
        join_session(call.session)
        return Reply(worker.address, call.function(*call.arguments))
    except FileMissing as missing:
        return Reply(worker.address, missing=missing.args)
    except OSError as error:  # or it would be taken for a broken connection
        raise Outage(f"the worker at {worker.address} failed: {error}") from None


def has_file(name: str) -> bool:
    return file_cache.path(name).exists()


def receive_part(name: str, offset: int, part: bytes, is_last: bool) -> None:
    """Take the next part of a file from the client."""
    file_cache.append(name, offset, part, is_last)


async def copy_from_peer(name: str, peer: str, session: str, dask_worker: distributed.Worker) -> bool:
    """Copy a file from another worker, and return whether that worked."""
    offset = 0
    while not has_file(name) and (session, peer) not in _unreachable:
        try:
            request = dask_worker.rpc(peer).oversight_read_part(name=name, offset=offset)
            part = await asyncio.wait_for(request, PEER_SECONDS)
        except OSError:  # which a timeout is too
            _unreachable.add((session, peer))
            break
        if part is None:
            break
        file_cache.append(name, offset, part, is_last=len(part) < PART_BYTES)
        offset += len(part)
    return has_file(name)


def _read_part(name: str, offset: int) -> bytes | None:
    try:
        with file_cache.path(name).open("rb") as file:
            file.seek(offset)
            return file.read(PART_BYTES)
    except FileNotFoundError:
        return None
