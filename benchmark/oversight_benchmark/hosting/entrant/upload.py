"""From what an entrant names to the bytes that are sent."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from docker.errors import APIError

from ...core.errors import Mistake
from ...execution.file_refs import FileRef
from ...execution.image_transfer import save_image
from ...players.sandbox.engine import engine
from ...players.sandbox.images import SLOW_SECONDS
from ..state.submission import Offer, tidy_name, tidy_title

PINNED = re.compile(r"[\w.:/-]+@sha256:[0-9a-f]{64}", re.ASCII)
TAG = re.compile(r"\w[\w.:/-]*", re.ASCII)


@dataclass(frozen=True)
class Upload:
    path: Path
    offer: Offer


@contextmanager
def pack(player: str, title: str | None) -> Iterator[Upload]:
    try:
        title = None if title is None else tidy_name(title)
    except ValueError as error:
        raise Mistake(f"--title: {error}") from None
    path = Path(player).expanduser()
    if player.startswith("image:"):
        name = player.removeprefix("image:")
        with tempfile.TemporaryDirectory(prefix="oversight-") as scratch:
            _save(name, saved := Path(scratch, "image.tar.gz"))
            # Without its registry, which may be private.
            yield _upload(saved, "image", title or tidy_title(name.partition("@")[0].rpartition("/")[2]))
    elif path.is_file():
        name = path.resolve().parent.name if path.name == "player.py" else path.name  # `oversight new` calls all so
        yield _upload(path, "file" if path.suffix.lower() == ".py" else "image", title or tidy_title(name))
    elif path.is_dir():
        raise Mistake(f"{player} is a folder; run `docker build -t TAG {player}` and submit image:TAG")
    else:
        raise Mistake(f"there is no file {player}; name a player as image:TAG, FILE.py or SAVED.tar")


def _upload(path: Path, kind: Literal["image", "file"], title: str) -> Upload:
    if not (size := path.stat().st_size):
        raise Mistake(f"{path} is empty")
    return Upload(path, Offer(title=title, kind=kind, size=size, sha256=FileRef.of(path).sha256))


def _save(name: str, path: Path) -> None:
    if not (PINNED.fullmatch(name) or TAG.fullmatch(name)) or ".." in name:
        raise Mistake(f"{name!r} is not the name of an image; write image:TAG or image:NAME@sha256:DIGEST")
    with engine(SLOW_SECONDS) as api:
        try:
            # The entrant's engine pulls, with the entrant's login. The server never dials an address that it was sent.
            if PINNED.fullmatch(name):
                api.pull(name)
            image = api.inspect_image(name)["Id"]
        except APIError as error:
            if PINNED.fullmatch(name):
                raise Mistake(f"cannot pull {name}: {error.explanation}") from None
            raise Mistake(f"there is no image {name} here; build it, or pin it as image:NAME@sha256:DIGEST") from None
    save_image(image, path)
