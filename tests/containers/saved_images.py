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


def saved(*arguments, **keywords):
    return tar_of(parts(*arguments, **keywords))
