"""A user's file as bytes or as text, whether or not it is compressed."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from ..core.errors import Mistake
from .limits import MAX_UNPACKED_BYTES

DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
PACKED_SUFFIXES = (*DECOMPRESSORS, ".zip")


@dataclass(frozen=True)
class Source:
    """A file or folder on disk, or a file's content in memory. `suffix` is its format, such as ".csv"."""

    content: Path | bytes
    suffix: str

    @classmethod
    def of(cls, content: Path | bytes, name: str = "") -> "Source":
        """Check that there is something to read, and unpack it if `name`, or else the path, says that it is packed."""
        if isinstance(content, Path):
            if content.is_dir():
                return cls(content, ".parquet" if not any(content.rglob("*.arrow")) else ".arrow")
            if not content.is_file():
                raise Mistake("there is no such file")
            name = name or content.name
        if not (content.stat().st_size if isinstance(content, Path) else content):
            raise Mistake("it is empty")
        source = cls(content, Path(name).suffix.lower())
        if source.suffix not in PACKED_SUFFIXES:
            return source
        with reading(source.suffix), source.open() as packed:
            if source.suffix == ".zip":
                archive = zipfile.ZipFile(packed)
                name = _only_member(archive)
                file = archive.open(name)
            else:
                name, file = Path(name).stem, DECOMPRESSORS[source.suffix](packed)
            unpacked = io.BytesIO()
            while block := file.read(2**24):
                if unpacked.write(block) and unpacked.tell() > MAX_UNPACKED_BYTES:
                    raise Mistake(f"it unpacks to over {MAX_UNPACKED_BYTES:,} bytes: unpack it first")
        return cls(unpacked.getvalue(), Path(name).suffix.lower() or ".csv")

    def open(self) -> IO[bytes]:
        return self.content.open("rb") if isinstance(self.content, Path) else io.BytesIO(self.content)

    def read(self) -> bytes:
        return self.content.read_bytes() if isinstance(self.content, Path) else self.content

    def open_text(self) -> IO[str]:
        """Open it in the first of UTF-8, UTF-16 and Windows-1252 that can decode all of it."""
        from charset_normalizer import from_bytes

        # A table is not prose, so the library is given almost none of it to judge by style.
        found = from_bytes(
            self.read(), steps=1, chunk_size=1, cp_isolation=["utf_8", "utf_16", "cp1252"], preemptive_behaviour=False
        ).best()
        if found is None:
            raise Mistake("it is not text in UTF-8, UTF-16 or Windows-1252: save it as UTF-8")
        return io.TextIOWrapper(self.open(), "utf_8_sig" if found.encoding == "utf_8" else found.encoding, newline="")


def _only_member(archive: zipfile.ZipFile) -> str:
    """The one file of data in an archive, apart from notes and what macOS adds."""
    paths = [PurePosixPath(member.filename) for member in archive.infolist() if not member.is_dir()]
    paths = [path for path in paths if not any(part.startswith((".", "__MACOSX")) for part in path.parts)]
    notes = [path for path in paths if path.suffix in (".md", ".pdf", ".names") or path.stem.upper() == "README"]
    names = [str(path) for path in paths if path not in notes]
    if len(names) != 1:
        raise Mistake(f"it holds {len(names)} files of data ({', '.join(names[:6]):.200}): unpack it and name one")
    return names[0]


@contextmanager
def reading(suffix: str) -> Iterator[None]:
    """Turn a library's complaint about a damaged file into a `Mistake`. Each library has errors of its own."""
    try:
        yield
    except (Mistake, PermissionError, MemoryError):
        raise
    except Exception as error:
        raise Mistake(f"it is not a readable {suffix} file ({str(error).partition(chr(10))[0]:.200})") from None


@contextmanager
def blaming(name: object) -> Iterator[None]:
    """Put a file's name before the text of any `Mistake`."""
    try:
        yield
    except Mistake as mistake:
        raise Mistake(f"{name}: {mistake}" if name else str(mistake)) from None
