"""Keeps an entrant from sending their own secrets along with a player. The organiser can read every upload."""

import tarfile
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from typing import IO

from ...core.errors import Mistake
from .upload import Upload

#: Settings, scripts and notebooks are smaller than this, and weights and libraries mostly larger.
MAX_SEARCHED_BYTES = 2**20
#: The scaffold's Dockerfile copies the entrant's folder here.
PLAYER_FOLDER = "player"
TEMPLATE_ENDINGS = (".example", ".sample", ".template")


def check_no_secrets(upload: Upload, token: str) -> None:
    """Raise `Mistake` if an upload holds the entrant's token, or an .env file from the player's folder."""
    if upload.offer.kind == "file":
        if token.encode() in upload.path.read_bytes():
            raise Mistake(f"nothing was sent, because {upload.path} holds your token; take it out")
        return
    for name, content in _small_files(upload.path):
        if token.encode() in content or (content.strip() and _is_env_file(PurePosixPath(name))):
            what = "your token" if token.encode() in content else "settings that are probably private"
            raise Mistake(
                f"nothing was sent, because the image holds {what}, in {name!r}; "
                "list that file in .dockerignore or take the secret out of the Dockerfile, and build the image again"
            )


def _is_env_file(path: PurePosixPath) -> bool:
    is_named_so = fnmatch(path.name, ".env*") and path.suffix not in TEMPLATE_ENDINGS
    return is_named_so and path.parts[0] == PLAYER_FOLDER and "site-packages" not in path.parts


def _small_files(saved_image: Path) -> Iterator[tuple[str, bytes]]:
    """Yield the small files in every layer of a saved image, even those that a later layer deletes, and its JSON."""
    # A damaged image is the leaderboard's to refuse, with a better reason than could be given here.
    with saved_image.open("rb") as file, suppress(tarfile.TarError):
        for member, part in _files(file):
            if member.size <= MAX_SEARCHED_BYTES and part.peek(1)[:1] in (b"{", b"["):  # type: ignore[attr-defined]
                yield "its configuration", part.read()
                continue
            for inner, content in _files(part):
                if inner.size <= MAX_SEARCHED_BYTES:
                    yield inner.name, content.read()


def _files(stream: IO[bytes]) -> Iterator[tuple[tarfile.TarInfo, IO[bytes]]]:
    """Yield the files of a tar, or nothing if the stream is not one."""
    with suppress(tarfile.TarError, EOFError), tarfile.open(fileobj=stream, mode="r|*", bufsize=2**16) as tar:
        for member in tar:
            if member.isfile() and (content := tar.extractfile(member)):
                yield member, content
