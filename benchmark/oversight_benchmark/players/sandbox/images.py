"""Images on the engine. They are always run by id, since a tag can be moved."""

import io
import re
import tarfile
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from docker.errors import APIError, ImageNotFound

import oversight_protocol

from ...core.errors import Mistake, Outage
from ...core.seeds import digest
from .engine import engine
from .settings import MIB, Sandbox

STOCK = Path(__file__).with_name("stock")
SLOW_SECONDS = 1800
MAX_SCRIPT_BYTES = 16 * MIB
ONE_STOCK_BUILD = threading.Lock()


def image_id(name: str) -> str:
    """The id of a local image that the sandbox can run. Nothing is pulled."""
    if not re.fullmatch(r"\w[\w.:/@-]*", name, re.ASCII) or ".." in name:
        raise Mistake(f"{name!r} is not the name of an image; write image:TAG")
    with engine() as api:
        try:
            image = api.inspect_image(name)
        except APIError as error:
            if error.is_server_error():
                raise
            raise Mistake(f"there is no image {name} here; make it with `docker build -t {name} DIR`") from None
        check_runnable(f"{image['Os']}/{image['Architecture']}", image["Config"], api.version())
        return image["Id"]


def check_runnable(platform: str, config: Mapping[str, Any], version: Mapping[str, Any]) -> None:
    """`config` is the image's, and `version` is the engine's account of itself."""
    wanted = f"{version['Os']}/{version['Arch']}"
    if platform != wanted:
        raise Mistake(
            f"the image is for {platform[:40]!r}, and this host runs {wanted}; build with --platform {wanted}"
        )
    if config.get("Volumes"):
        raise Mistake("the image declares a VOLUME, which would be disk with no limit; remove it, and write to /tmp")
    if not (config.get("Cmd") or config.get("Entrypoint")):
        raise Mistake("the image has no command; end its Dockerfile with a CMD that starts the player")


def remove_image(image: str) -> bool:
    """Whether it is gone. One that has a tag is someone's own and stays, as does one that is in use."""
    with engine() as api:
        try:
            if api.inspect_image(image)["RepoTags"]:
                return False
            api.remove_image(image)
        except APIError as error:
            if error.is_server_error():
                raise
            return isinstance(error, ImageNotFound)
        return True


def fetch_base(sandbox: Sandbox) -> str:
    with engine(SLOW_SECONDS) as api:
        try:
            return api.inspect_image(sandbox.base)["Id"]
        except ImageNotFound:
            try:
                api.pull(sandbox.base)
                return api.inspect_image(sandbox.base)["Id"]
            except APIError as error:
                fix = "pull it, or name a Python image in OVERSIGHT_PLAYER_BASE"
                raise Outage(f"cannot fetch the image {sandbox.base}; {fix}") from error


def player_files() -> dict[str, bytes]:
    """The folder from which a Python player's image is built, but for `player.py`: its recipe and the SDK."""
    package = Path(oversight_protocol.__file__).parent
    files = sorted(path for path in package.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    sdk = {path.relative_to(package.parent).as_posix(): path.read_bytes() for path in files}
    return {name: (STOCK / name).read_bytes() for name in ("Dockerfile", "requirements.txt")} | sdk


def stock_image(sandbox: Sandbox) -> str:
    """The id of the image on which a lone Python file runs. It is built the first time, and when the SDK changes."""
    files, base = player_files(), fetch_base(sandbox)
    tag = f"oversight-stock:{digest(base, *(data.hex() for data in files.values()))[:12]}"
    with ONE_STOCK_BUILD, engine() as api:
        try:
            return api.inspect_image(tag)["Id"]
        except ImageNotFound:
            return _build(files, tag=tag, buildargs={"BASE_IMAGE": base})


def script_image(script: Path, sandbox: Sandbox) -> str:
    """The id of the stock image with this file as its player. None of the file runs while it is built."""
    if script.stat().st_size > MAX_SCRIPT_BYTES:
        raise Mistake(f"a Python file may hold {MAX_SCRIPT_BYTES // MIB} MiB; put anything larger in an image")
    dockerfile = f"FROM {stock_image(sandbox)}\nCOPY player.py .\n"
    return _build({"Dockerfile": dockerfile.encode(), "player.py": script.read_bytes()})


def _build(files: Mapping[str, bytes], **options: Any) -> str:
    context = io.BytesIO()
    with tarfile.open(fileobj=context, mode="w") as tar:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    context.seek(0)
    with engine(SLOW_SECONDS) as api:
        events = list(api.build(fileobj=context, custom_context=True, rm=True, forcerm=True, decode=True, **options))
    if any("error" in event for event in events):
        log = "".join(event.get("stream") or event.get("error", "") for event in events)
        raise Outage(f"building on the stock image failed:\n{log[-1000:]}")
    return [event["aux"]["ID"] for event in events if "aux" in event][-1]
