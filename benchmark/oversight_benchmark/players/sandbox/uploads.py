"""Vets a saved image, and loads it.

The engine never sees the upload itself. It gets a new tar of the one image's configuration and layers, with no tags.
"""

import json
import posixpath
import re
import tarfile
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from ...core.errors import Mistake, Outage
from .engine import engine
from .images import SLOW_SECONDS, check_runnable, remove_image
from .settings import MIB, Sandbox
from .tars import DAMAGED, Allowance, open_tar
from .vetting import vet_image

Parsed = TypeVar("Parsed")

MAX_PARTS = 2000
MAX_LAYERS = 120  # the engine refuses a few more
MAX_JSON_BYTES = MIB
#: How the engine says that the fault lies with the host.
HOST_TROUBLE = re.compile(r"no space left|quota exceeded|input/output error|cannot allocate|too many open files")


class Manifest(BaseModel):
    config: str = Field(alias="Config")
    layers: list[str] = Field(alias="Layers")


class Layers(BaseModel):
    diff_ids: list[str]


class Configuration(BaseModel):
    os: str
    architecture: str
    config: dict[str, Any] = {}
    rootfs: Layers


def load_image(upload: Path, sandbox: Sandbox) -> str:
    """Loads the output of `docker save`, compressed or not, and gives the image's id.

    Raises `Mistake`, with text fit for whoever sent it, if the sandbox cannot or must not run it.
    """
    with engine(SLOW_SECONDS) as api, tempfile.TemporaryDirectory(prefix="oversight-") as scratch:
        try:
            parts = _image_parts(upload, Path(scratch), sandbox, api.version())
        except OSError as error:
            raise Outage(f"cannot unpack the upload: {error.strerror or error}") from error
        events = list(api.load_image(_repack(parts, Path(scratch)), quiet=True))
    report = "".join(event.get("stream") or event.get("error", "") for event in events)
    if not (loaded := re.match(r"Loaded image ID: (sha256:[0-9a-f]{64})\s*$", report)):
        raise (Outage if HOST_TROUBLE.search(report) else Mistake)(f"Docker could not load it: {report[:300]!r}")
    try:
        return vet_image(loaded[1], sandbox)  # the engine's reading of the configuration is the one that counts
    except Mistake:
        remove_image(loaded[1])
        raise


def _image_parts(upload: Path, scratch: Path, sandbox: Sandbox, version: Mapping[str, Any]) -> list[Path]:
    """The files of the image's configuration and of its layers, in order."""
    parts = _unpack(upload, scratch, Allowance(sandbox.image_mib * MIB, MAX_PARTS, sandbox.too_large))

    def part(name: str) -> Path:
        if posixpath.normpath(name) not in parts:
            raise Mistake(DAMAGED)
        return parts[posixpath.normpath(name)]

    manifests = _parse(part("manifest.json"), list[Manifest])
    if len(manifests) != 1:
        raise Mistake(f"the upload holds {len(manifests)} images; save exactly one, as `docker save NAME:TAG` does")
    config, layers = part(manifests[0].config), [part(name) for name in manifests[0].layers]
    image = _parse(config, Configuration)
    check_runnable(f"{image.os}/{image.architecture}", image.config, version)
    if len(layers) > MAX_LAYERS:
        raise Mistake(f"the image has {len(layers):,} layers, and the limit is {MAX_LAYERS}")
    allowance = Allowance(sandbox.image_mib * MIB, sandbox.image_files, sandbox.too_large)
    # The engine does not read a layer that it already has, so a digest alone would claim another entrant's files.
    if [_measure(layer, allowance) for layer in layers] != image.rootfs.diff_ids:
        raise Mistake(DAMAGED)
    return [config, *layers]


def _unpack(upload: Path, scratch: Path, allowance: Allowance) -> dict[str, Path]:
    """Each member's content, by name, in a numbered file."""
    parts, links = {}, {}
    with open_tar(upload, allowance) as tar:
        for number, member in enumerate(tar.members()):
            name = posixpath.normpath(member.name)
            if member.issym():  # how `docker save` repeats a layer
                links[name] = posixpath.normpath(posixpath.join(posixpath.dirname(name), member.linkname))
            elif member.isfile():
                parts[name] = scratch / str(number)
                with parts[name].open("wb") as file:
                    file.writelines(tar.content(member.size))
    return parts | {name: parts[target] for name, target in links.items() if target in parts}


def _parse(path: Path, kind: type[Parsed]) -> Parsed:
    if path.stat().st_size > MAX_JSON_BYTES:
        raise Mistake(f"the image's manifest or configuration is over {MAX_JSON_BYTES:,} bytes")
    try:
        return TypeAdapter(kind).validate_json(path.read_bytes())
    except ValidationError:
        raise Mistake(DAMAGED) from None


def _measure(layer: Path, allowance: Allowance) -> str:
    """Charges the layer to the allowance, and gives its digest."""
    with open_tar(layer, allowance) as tar:
        for _ in tar.members():
            pass
        return f"sha256:{tar.sha256.hexdigest()}"


def _repack(parts: list[Path], scratch: Path) -> Iterator[bytes]:
    config, *layers = (path.name for path in parts)
    manifest = scratch / "manifest.json"
    manifest.write_text(json.dumps([{"Config": config, "Layers": layers}]))
    for path in dict.fromkeys([*parts, manifest]):
        member = tarfile.TarInfo(path.name)
        member.size = path.stat().st_size
        yield member.tobuf()
        with path.open("rb") as file:
            while data := file.read(MIB):
                yield data
        yield bytes(-member.size % tarfile.BLOCKSIZE)
    yield bytes(2 * tarfile.BLOCKSIZE)
