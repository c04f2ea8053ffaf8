"""Writes what `docker save` would, so that a test can make an image in milliseconds and get any part of it wrong."""

import hashlib
import io
import json
import shutil
import tarfile
from functools import cache
from pathlib import Path
from uuid import uuid4

from docker_support import docker, need


def tar_of(members):
    """Each member is a file's bytes, or the attributes of its header."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, content in members.items():
            header = tarfile.TarInfo(name)
            header.mode = 0o755
            for attribute, value in ({"size": len(content)} if isinstance(content, bytes) else content).items():
                setattr(header, attribute, value)
            tar.addfile(header, io.BytesIO(content) if isinstance(content, bytes) else None)
    return buffer.getvalue()


def link(target):
    return {"type": tarfile.SYMTYPE, "linkname": target}


def sha256(data):
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


@cache
def architecture():
    return docker("version", "--format", "{{.Server.Arch}}")


@cache
def shell_layer():
    need("busybox", "true")  # Debian's busybox-static
    return tar_of({"bin/busybox": Path(shutil.which("busybox")).read_bytes(), "bin/sh": link("busybox")})


def parts(script="exit 0", layers=(), tags=(), config=None, **fields):
    """The members of a saved image that runs a shell script. No two have the same id."""
    layers = [shell_layer(), *layers]
    names = [f"{number}/layer.tar" for number in range(len(layers))]
    image = {
        "os": "linux",
        "architecture": architecture(),
        "config": {"Cmd": ["/bin/sh", "-c", script], "Env": [f"TEST={uuid4()}"]} | (config or {}),
        "rootfs": {"type": "layers", "diff_ids": [sha256(layer) for layer in layers]},
    } | fields
    manifest = [{"Config": "config.json", "RepoTags": list(tags), "Layers": names}]
    documents = {"config.json": json.dumps(image).encode(), "manifest.json": json.dumps(manifest).encode()}
    return dict(zip(names, layers, strict=True)) | documents


def oci_parts(*images, compress=bytes):
    """The members of an OCI archive of one image, which has a variant for each of these results of `parts`."""
    members = {}

    def blob(data):
        data = data if isinstance(data, bytes) else json.dumps(data).encode()
        members[f"blobs/{sha256(data).replace(':', '/')}"] = data
        return {"digest": sha256(data), "size": len(data)}

    manifests = [{"digest": sha256(b"a platform that was never pulled"), "size": 1}]
    for image in images:
        layers = [blob(compress(data)) for name, data in image.items() if name.endswith("layer.tar")]
        manifests.append(blob({"config": blob(image["config.json"]), "layers": layers}))
    attestation = {"os": "unknown", "architecture": "unknown", "config": {}, "rootfs": {"diff_ids": []}}
    manifests.append(blob({"config": blob(attestation), "layers": [blob({"predicate": {}})]}))
    index = {"manifests": [blob({"manifests": manifests})] * 2}  # as if it had two tags
    return members | {"index.json": json.dumps(index).encode()}


def saved(*arguments, **keywords):
    return tar_of(parts(*arguments, **keywords))
