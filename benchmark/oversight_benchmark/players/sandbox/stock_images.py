"""The stock image, and the images of the lone Python files that run on it.

Both are made by committing a container. The Docker SDK can call only the deprecated legacy builder, and BuildKit needs
a client that a runner does not have.
"""

import io
import json
import tarfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import docker
from docker.errors import ImageNotFound

import oversight_protocol

from ...core.errors import Outage
from ...core.seeds import digest
from .engine import SLOW_SECONDS, engine, remove_container
from .images import fetch_base
from .leftovers import OWNER
from .settings import Sandbox, check_script_size, refuse_on_windows

STOCK = Path(__file__).with_name("stock")
WORKDIR = "/player"
ONE_STOCK_BUILD = threading.Lock()


def player_files() -> dict[str, bytes]:
    """Return, by path, the files that every Python player's image is built from: the Dockerfile and the SDK."""
    package = Path(oversight_protocol.__file__).parent
    files = sorted(path for path in package.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    sdk = {path.relative_to(package.parent).as_posix(): path.read_bytes() for path in files}
    return {name: (STOCK / name).read_bytes() for name in ("Dockerfile", "requirements.txt")} | sdk


def stock_image(sandbox: Sandbox) -> str:
    """Return the id of the image on which a lone Python file runs. It is built anew when the SDK changes."""
    files, base = player_files(), fetch_base(sandbox)
    repository, tag = "oversight-stock", digest(base, *(data.hex() for data in files.values()))[:12]
    with ONE_STOCK_BUILD, engine(SLOW_SECONDS) as api:
        try:
            return api.inspect_image(f"{repository}:{tag}")["Id"]
        except ImageNotFound:
            pass
        # The Dockerfile that entrants get is the one recipe. Its RUN lines are run here, and its CMD is kept.
        lines = files["Dockerfile"].decode().splitlines()
        steps = [line.removeprefix("RUN ") for line in lines if line.startswith("RUN ")]
        script = " && ".join(f"({step})" for step in steps)
        with _container_with(api, sandbox, base, files, entrypoint=["sh", "-c", script]) as container:
            api.start(container)
            if api.wait(container)["StatusCode"]:
                raise Outage(
                    f"building the stock image failed:\n{api.logs(container).decode(errors='replace')[-1000:]}"
                )
            # The client adds the operator's proxy settings for pip's sake. They may hold a password.
            inherited = api.inspect_image(base)["Config"].get("Env") or ()
            added = [each for each in api.inspect_container(container)["Config"]["Env"] or () if each not in inherited]
            command = next(json.loads(line.removeprefix("CMD ")) for line in lines if line.startswith("CMD "))
            config = {"Entrypoint": [], "Cmd": command, "Env": [f"{each.partition('=')[0]}=" for each in added]}
            return _commit(api, container, config, repository=repository, tag=tag)


def script_image(script: Path, sandbox: Sandbox) -> str:
    """Return the id of a new image: the stock image with this file as its player. None of the file is run."""
    refuse_on_windows()
    check_script_size(script)
    stock, files = stock_image(sandbox), {"player.py": script.read_bytes()}
    with engine(SLOW_SECONDS) as api, _container_with(api, sandbox, stock, files, use_config_proxy=False) as container:
        return _commit(api, container, {})


@contextmanager
def _container_with(
    api: docker.APIClient, sandbox: Sandbox, image: str, files: Mapping[str, bytes], **options: Any
) -> Iterator[str]:
    """Yield a container of the image that has not been started, with these files in its working folder."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    container = api.create_container(image, working_dir=WORKDIR, labels={OWNER: sandbox.owner}, **options)["Id"]
    try:
        api.put_archive(container, WORKDIR, archive.getvalue())
        yield container
    finally:
        remove_container(api, container)


def _commit(api: docker.APIClient, container: str, config: dict[str, Any], **options: str) -> str:
    return api.commit(container, conf=config | {"Labels": {OWNER: ""}}, **options)["Id"]
