"""Finds the image to run in the output of `docker save`, or in an OCI archive.

Docker's classic store lists its images in `manifest.json`. The containerd store and other tools write `index.json`,
where one image may have a variant for each platform, attestations, and references to blobs that were left out.
"""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from ...core.errors import Mistake
from .images import wrong_platform
from .settings import MIB
from .tars import DAMAGED

Parsed = TypeVar("Parsed")

MAX_JSON_BYTES = MIB
MAX_MANIFESTS = 200
INCOMPLETE = (
    "the saved image lacks some of its layers, which Docker's containerd image store leaves out if it never downloaded"
    " them; export it with `docker buildx build --platform {} --output type=docker,dest=player.tar DIR`, and send that"
)


class ClassicManifest(BaseModel):
    config: str = Field(alias="Config")
    layers: list[str] = Field(alias="Layers")


class Descriptor(BaseModel):
    digest: str

    @property
    def name(self) -> str:
        return f"blobs/{self.digest.replace(':', '/')}"


class OciManifest(BaseModel):
    """An index, which has `manifests`, or an image's manifest, which has `config` and `layers`."""

    manifests: list[Descriptor] = []
    config: Descriptor | None = None
    layers: list[Descriptor] = []


class RootFs(BaseModel):
    diff_ids: list[str] = []


class Configuration(BaseModel):
    """An attestation has one too, with no platform."""

    os: str = "unknown"
    architecture: str = "unknown"
    variant: str = ""
    config: dict[str, Any] | None = None
    rootfs: RootFs = RootFs()

    @property
    def platform(self) -> str:
        return f"{self.os}/{self.architecture}"


@dataclass(frozen=True)
class SavedImage:
    """One platform's variant of an image, and the files that hold it."""

    configuration: Configuration
    config_file: Path
    layer_files: list[Path]


def choose_image(files: Mapping[str, Path], platform: str, emulation: bool) -> SavedImage:
    """Return the archive's one image for this platform. `files` holds the archive's members by name.

    With `emulation`, another Linux platform will do if that one is missing. Raises `Mistake` if none can be chosen.
    """
    listed = dict(_listed_images(files))  # by configuration, since both lists may name the same image
    configurations = {name: _parse(files[name], Configuration) for name in listed if name in files}
    found = sorted({each.platform for each in configurations.values() if each.os != "unknown"})
    if not found:
        raise Mistake(INCOMPLETE.format(platform) if "index.json" in files else DAMAGED)
    if platform not in found:
        if not (emulation and found[0].startswith("linux/")):
            raise wrong_platform(found, platform)
        platform = found[0]
    # Of the variants for one architecture, such as amd64 and amd64/v3, the first asks least of the processor.
    variant = min(each.variant for each in configurations.values() if each.platform == platform)
    chosen = [name for name, each in configurations.items() if (each.platform, each.variant) == (platform, variant)]
    if len(chosen) > 1:
        raise Mistake(f"the upload holds {len(chosen)} images; save exactly one, as `docker save NAME:TAG` does")
    if not all(layer in files for layer in listed[chosen[0]]):
        raise Mistake(INCOMPLETE.format(platform) if "index.json" in files else DAMAGED)
    return SavedImage(configurations[chosen[0]], files[chosen[0]], [files[layer] for layer in listed[chosen[0]]])


def _listed_images(files: Mapping[str, Path]) -> Iterator[tuple[str, list[str]]]:
    """Yield the names of each image's configuration and layers."""
    unread = ["index.json"]
    for count, name in enumerate(unread):  # the list grows as nested indexes are read
        if count > MAX_MANIFESTS:
            raise Mistake(f"the upload lists over {MAX_MANIFESTS} manifests; save exactly one image")
        if name in files:
            manifest = _parse(files[name], OciManifest)
            unread += [each.name for each in manifest.manifests[: MAX_MANIFESTS + 1]]
            if manifest.config:
                yield manifest.config.name, [layer.name for layer in manifest.layers]
    if "manifest.json" in files:
        for each in _parse(files["manifest.json"], list[ClassicManifest])[: MAX_MANIFESTS + 1]:
            yield posixpath.normpath(each.config), [posixpath.normpath(layer) for layer in each.layers]


def _parse(path: Path, kind: type[Parsed]) -> Parsed:
    if path.stat().st_size > MAX_JSON_BYTES:
        raise Mistake(f"the image's manifest or configuration is over {MAX_JSON_BYTES:,} bytes")
    try:
        return TypeAdapter(kind).validate_json(path.read_bytes())
    except ValidationError:
        raise Mistake(DAMAGED) from None
