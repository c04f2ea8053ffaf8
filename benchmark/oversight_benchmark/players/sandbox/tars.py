"""Reads an untrusted tar in one pass, in bounded memory, and without putting any of its names on our disk."""

import bz2
import gzip
import hashlib
import lzma
import re
import sys
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from ...core.errors import Mistake
from .settings import MIB

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

#: How to open a file that begins with each pattern. The engine goes by the same first bytes.
DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b\x08": gzip.open,
    rb"BZh": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": zstd.open,
}
BAD_DATA = (
    tarfile.TarError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    ValueError,
    IndexError,
    RecursionError,
)
MAX_HEADER_BYTES = 2**17  # for one member; `tarfile` reads a header whole, whatever its size
DAMAGED = "the upload is cut short or damaged, or is not the output of `docker save`; save and send it again"


@dataclass
class Allowance:
    """The bytes and files that may still be read, shared by several tars. `refusal` is the message past the limit."""

    bytes: int
    files: int
    refusal: str

    def spend(self, bytes: int = 0, files: int = 0) -> None:
        self.bytes, self.files = self.bytes - bytes, self.files - files
        if min(self.bytes, self.files) < 0:
            raise Mistake(self.refusal)


class Tar:
    """A tar that is read once, from start to end. `tarfile` sees it as a file that can only seek forwards."""

    def __init__(self, stream: IO[bytes], allowance: Allowance) -> None:
        self._stream, self._allowance = stream, allowance
        self._position, self._header_left = 0, MAX_HEADER_BYTES
        #: The digest of the uncompressed bytes. It is complete once `members` is exhausted.
        self.sha256 = hashlib.sha256()

    def members(self) -> Iterator[tarfile.TarInfo]:
        """Yield each member's header. Raises `Mistake` if the tar is damaged or over its allowance."""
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
        """Yield the next `size` bytes in parts, such as the content of the member that was just yielded."""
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
            if error.errno:  # the fault is our disk's, and not the compression's
                raise
            raise Mistake(DAMAGED) from None
        if not self._position and _opener(data) is not open:  # the engine would decompress it again, unmeasured
            raise Mistake(DAMAGED)
        self._allowance.spend(bytes=len(data))
        self._position += len(data)
        self.sha256.update(data)
        return data


@contextmanager
def open_tar(path: Path, allowance: Allowance) -> Iterator[Tar]:
    """Open a tar, compressed or not. Whatever damage the block meets in it is raised as a `Mistake`."""
    try:
        with decompressed(path) as stream:
            yield Tar(stream, allowance)
    except Mistake:
        raise
    except BAD_DATA:
        raise Mistake(DAMAGED) from None


def decompressed(path: Path) -> IO[bytes]:
    """Open a file for reading its uncompressed bytes."""
    with path.open("rb") as file:
        return _opener(file.read(8))(path, "rb")


def _opener(start: bytes) -> Callable[..., Any]:
    return next((opener for magic, opener in DECOMPRESSORS.items() if re.match(magic, start)), open)
