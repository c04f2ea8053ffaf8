"""Reads a stranger's tar in one pass, in bounded memory, and without putting any of its names on our disk."""

import bz2
import gzip
import hashlib
import lzma
import re
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from ...core.errors import Mistake
from .settings import MIB

#: By the same first bytes that the engine goes by, so that it unpacks no more than we measured.
DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b\x08": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
ZSTD = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")
MAX_HEADER_BYTES = 2**17  # for one member; `tarfile` reads a header whole, whatever its size
DAMAGED = "the upload is cut short or damaged, or is not the output of `docker save`; save and send it again"


@dataclass
class Allowance:
    """What is left, over all the tars that are read against it."""

    bytes: int
    files: int
    refusal: str

    def spend(self, bytes: int = 0, files: int = 0) -> None:
        self.bytes, self.files = self.bytes - bytes, self.files - files
        if min(self.bytes, self.files) < 0:
            raise Mistake(self.refusal)


class Tar:
    """To `tarfile` it is a file that only seeks forwards."""

    def __init__(self, stream: IO[bytes], allowance: Allowance) -> None:
        self._stream, self._allowance = stream, allowance
        self._position, self._header_left = 0, MAX_HEADER_BYTES
        #: Of the uncompressed bytes, and complete once `members` is exhausted.
        self.sha256 = hashlib.sha256()

    def members(self) -> Iterator[tarfile.TarInfo]:
        tar = tarfile.TarFile(fileobj=self)  # type: ignore[arg-type]
        while member := tar.next():
            tar.members.clear()  # type: ignore[attr-defined]
            self._allowance.spend(files=1)
            if member.issparse():
                raise Mistake("the upload holds a sparse file, which `docker save` never writes")
            if member.size < 0 or len(tar.pax_headers) > 16:
                raise Mistake(DAMAGED)
            yield member
            self._header_left = MAX_HEADER_BYTES
        # `tarfile` ends quietly at a header that it cannot read, and the engine might read on.
        while padding := self._take(MIB):
            if padding.count(0) != len(padding):
                raise Mistake(DAMAGED)

    def content(self, size: int) -> Iterator[bytes]:
        """The next bytes, such as those of the member just given."""
        if size > self._allowance.bytes:
            raise Mistake(self._allowance.refusal)
        while size > 0:
            if not (data := self._take(min(size, MIB))):
                raise Mistake(DAMAGED)
            size -= len(data)
            yield data

    def read(self, size: int) -> bytes:
        self._header_left -= size
        if size < 0 or self._header_left < 0:
            raise Mistake(DAMAGED)
        return self._take(size)

    def seek(self, position: int) -> None:
        if position < self._position:
            raise Mistake(DAMAGED)
        for _ in self.content(position - self._position):
            pass

    def tell(self) -> int:
        return self._position

    def _take(self, size: int) -> bytes:
        try:
            data = self._stream.read(size)
        except OSError as error:
            if error.errno:  # our disk, and not their compression
                raise
            raise Mistake(DAMAGED) from None
        self._allowance.spend(bytes=len(data))
        self._position += len(data)
        self.sha256.update(data)
        return data


@contextmanager
def open_tar(path: Path, allowance: Allowance) -> Iterator[Tar]:
    with path.open("rb") as file:
        start = file.read(8)
    if ZSTD.match(start):
        raise Mistake("the upload or one of its layers is compressed with zstd; use gzip, or no compression")
    opener = next((opener for magic, opener in DECOMPRESSORS.items() if start.startswith(magic)), open)
    try:
        with opener(path, "rb") as stream:
            yield Tar(stream, allowance)
    except Mistake:
        raise
    except (tarfile.TarError, EOFError, zlib.error, lzma.LZMAError, ValueError, IndexError, RecursionError):
        raise Mistake(DAMAGED) from None
