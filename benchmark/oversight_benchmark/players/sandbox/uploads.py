"""Vets a saved image, and loads it.

The engine never sees the upload itself. It gets a new tar with one image's configuration and uncompressed layers, and
no tags.
"""

import json
import posixpath
import re
import tarfile
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import docker
from docker.errors import APIError

from ...core.errors import Mistake, Outage
from .engine import HOST_TROUBLE, SLOW_SECONDS, engine, host_errors, stream_errors
from .images import check_config, platform_of, remove_image, wrong_platform
from .saved_images import SavedImage, choose_image
from .settings import MIB, Sandbox, refuse_on_windows
from .tars import DAMAGED, Allowance, decompressed, open_tar
from .vetting import vet_image

MAX_MEMBERS = 2000
MAX_LAYERS = 120  # the engine's own limit is a few more


def load_image(upload: Path, sandbox: Sandbox) -> str:
    """Load the output of `docker save` or an OCI archive, compressed or not, and return the image's id.

    Raises `Mistake`, with text that may be shown to whoever sent it, if the sandbox cannot or must not run it.
    """
    refuse_on_windows()
    with engine(SLOW_SECONDS) as api:
        native = platform_of(api.version())
        with host_errors(), tempfile.TemporaryDirectory(prefix="oversight-") as scratch:
            saved = choose_image(_unpack(upload, Path(scratch), sandbox), native, sandbox.emulation)
            check_config(saved.configuration.config or {})
            image = _load(api, _repack(saved, _check_layers(saved, sandbox)))
        try:
            # The engine may read the configuration differently, and its reading is the one that counts.
            if (found := platform_of(api.inspect_image(image))) != saved.configuration.platform:
                raise wrong_platform([found], native)
            return vet_image(image, sandbox)
        except Mistake:
            remove_image(image)
            raise


def _unpack(upload: Path, scratch: Path, sandbox: Sandbox) -> dict[str, Path]:
    """Copy each member of the upload to a numbered file, and return those files by the members' names."""
    files, links = {}, {}
    with open_tar(upload, Allowance(sandbox.image_mib * MIB, MAX_MEMBERS, sandbox.too_large)) as tar:
        for number, member in enumerate(tar.members()):
            name = posixpath.normpath(member.name)
            if member.issym():  # this is how `docker save` repeats a layer
                links[name] = posixpath.normpath(posixpath.join(posixpath.dirname(name), member.linkname))
            elif member.isfile():
                files[name] = scratch / str(number)
                with files[name].open("wb") as file:
                    file.writelines(tar.content(member.size))
    return files | {name: files[target] for name, target in links.items() if target in files}


def _check_layers(saved: SavedImage, sandbox: Sandbox) -> dict[Path, int]:
    """Check the layers against the limits and against their digests, and return their uncompressed sizes."""
    if len(saved.layer_files) > MAX_LAYERS:
        raise Mistake(f"the image has {len(saved.layer_files):,} layers, and the limit is {MAX_LAYERS}")
    allowance = Allowance(sandbox.image_mib * MIB, sandbox.image_files, sandbox.too_large)
    digests, sizes = [], {}
    for layer in saved.layer_files:
        with open_tar(layer, allowance) as tar:
            for _ in tar.members():
                pass
            digests.append(f"sha256:{tar.sha256.hexdigest()}")
            sizes[layer] = tar.tell()
    # The engine does not read a layer that it already has, so a digest alone could claim another entrant's files.
    if digests != saved.configuration.rootfs.diff_ids:
        raise Mistake(DAMAGED)
    return sizes


def _repack(saved: SavedImage, layer_sizes: dict[Path, int]) -> Iterator[bytes]:
    """Yield the tar for the engine. Its layers are uncompressed, since not every engine reads every compression."""
    manifest = [{"Config": "config.json", "Layers": [layer.name for layer in saved.layer_files]}]
    documents = {"config.json": saved.config_file.read_bytes(), "manifest.json": json.dumps(manifest).encode()}
    for layer, size in layer_sizes.items():
        with decompressed(layer) as stream:
            yield from _member(layer.name, size, iter(lambda: stream.read(MIB), b""))
    for name, data in documents.items():
        yield from _member(name, len(data), [data])
    yield bytes(2 * tarfile.BLOCKSIZE)


def _member(name: str, size: int, content: Iterable[bytes]) -> Iterator[bytes]:
    header = tarfile.TarInfo(name)
    header.size = size
    yield header.tobuf()
    yield from content
    yield bytes(-size % tarfile.BLOCKSIZE)


def _load(api: docker.APIClient, tar: Iterator[bytes]) -> str:
    """Load a tar of one untagged image, and return the image's id."""
    try:
        events = list(api.load_image(tar, quiet=True))
    except APIError as error:
        events = [{"errorDetail": {"message": str(error.explanation)}}]
    report = "".join(event.get("stream", "") for event in events)
    loaded = re.match(r"Loaded image ID: (sha256:[0-9a-f]{64})\s*", report)
    # The containerd store keeps an image that it could not unpack, and says so in a line of ordinary output.
    failure = stream_errors(events) or (report[loaded.end() :] if loaded else report)
    if loaded and not failure:
        return loaded[1]
    if loaded:
        remove_image(loaded[1])
    raise (Outage if HOST_TROUBLE.search(failure) else Mistake)(f"Docker could not load it: {failure.strip()[-300:]!r}")
