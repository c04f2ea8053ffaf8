"""Turns the player that an entrant names into the file that `submit` sends."""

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
from ...players.sandbox.engine import SLOW_SECONDS, engine
from ...players.sandbox.images import USUAL_PLATFORM, image_platforms, pull, wrong_platform
from ...players.sandbox.settings import check_script_size
from ..state.submission import Offer, tidy_name, tidy_title

PINNED = re.compile(r"[\w.:/-]+@sha256:[0-9a-f]{64}", re.ASCII)
TAG = re.compile(r"\w[\w.:/-]*", re.ASCII)


@dataclass(frozen=True)
class Upload:
    """A file to send, and the description of it that the server gets first."""

    path: Path
    offer: Offer


@contextmanager
def pack(player: str, title: str | None, platform: str | None = None) -> Iterator[Upload]:
    """Yield the upload for `image:TAG`, a Python file or a saved image.

    `platform` is the server's, such as "linux/amd64". If it is given, an image without it is refused before it is sent.
    """
    try:
        title = None if title is None else tidy_name(title)
    except ValueError as error:
        raise Mistake(f"--title: {error}") from None
    path = Path(player).expanduser()
    if player.startswith("image:"):
        name = player.removeprefix("image:")
        with tempfile.TemporaryDirectory(prefix="oversight-") as scratch:
            save_image(_find_image(name, platform), saved := Path(scratch, "image.tar.gz"))
            # The title leaves out the registry, which may be private.
            yield _upload(saved, "image", title or tidy_title(name.partition("@")[0].rpartition("/")[2]))
    elif path.is_file():
        name = path.resolve().parent.name if path.name == "player.py" else path.name  # as `oversight new` names it
        if is_script := path.suffix.lower() == ".py":
            check_script_size(path)
        yield _upload(path, "file" if is_script else "image", title or tidy_title(name))
    elif path.is_dir():
        raise Mistake(f"{player} is a folder; run `docker build -t TAG {player}` and submit image:TAG")
    else:
        raise Mistake(f"there is no file {player}; name a player as image:TAG, FILE.py or SAVED.tar")


def _upload(path: Path, kind: Literal["image", "file"], title: str) -> Upload:
    if not (size := path.stat().st_size):
        raise Mistake(f"{path} is empty")
    return Upload(path, Offer(title=title, kind=kind, size=size, sha256=FileRef.of(path).sha256))


def _find_image(name: str, platform: str | None) -> str:
    """Return the id of a local image, or of a pinned one after pulling it."""
    if not (PINNED.fullmatch(name) or TAG.fullmatch(name)) or ".." in name:
        raise Mistake(f"{name!r} is not the name of an image; write image:TAG or image:NAME@sha256:DIGEST")
    with engine(SLOW_SECONDS) as api:
        # The entrant's engine pulls, with the entrant's login. The server never dials an address that it was sent.
        if PINNED.fullmatch(name) and (error := pull(api, name, platform or USUAL_PLATFORM)):
            raise Mistake(f"cannot pull {name}: {error}")
        try:
            image = api.inspect_image(name)
        except APIError as failure:
            if failure.is_server_error():
                raise
            raise Mistake(f"there is no image {name} here; build it, or pin it as image:NAME@sha256:DIGEST") from None
        if platform and (found := image_platforms(image["Id"])) and platform not in found:
            raise wrong_platform(found, platform)
        return image["Id"]
