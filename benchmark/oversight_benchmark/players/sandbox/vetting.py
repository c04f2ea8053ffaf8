"""Checks once that an image can be started. After that, a container that fails to start is the host's fault."""

from collections.abc import Callable
from dataclasses import replace

import docker
from docker.errors import APIError
from docker.utils import decode_json_header

from ...core.errors import Mistake, Outage
from .confinement import create_confined, override_labels
from .engine import HOST_TROUBLE, engine, remove_container
from .images import fetch_base, image_id, uses_containerd_store
from .settings import MIB, Sandbox, refuse_on_windows
from .slots import SocketSlot, take_slot

# The engine reports file modes with Go's bits.
FOLDER, FILE, KIND = 1 << 31, 0, 0x8F28_0000
#: The engine reads these, outside any limit, before it starts a container. A pipe there would hang it.
READ_BY_ENGINE = {"/etc": FOLDER, "/etc/passwd": FILE, "/etc/group": FILE}


def vet_image(name: str, sandbox: Sandbox, when_safe: Callable[[str], object] = lambda image: None) -> str:
    """Return the id of a local image, once it has been seen to start. Raises `Mistake` if the image is at fault.

    `when_safe` is called with the id as soon as containers may be started, so that they need not wait for the trial.
    """
    refuse_on_windows()
    image = image_id(name)
    with engine() as api, take_slot(api, replace(sandbox, slots={})) as slot:
        try:
            _check_files(api, image, sandbox, slot)
            when_safe(image)
            _start(api, image, sandbox, slot)
        except APIError as error:
            if HOST_TROUBLE.search(str(error.explanation)):
                raise
            # The engine's status codes do not say whose fault it is, so see whether a sound image starts.
            try:
                _start(api, fetch_base(sandbox), sandbox, slot)
            except APIError as control:
                raise Outage(f"the Docker engine cannot start a sandbox: {control.explanation}") from control
            raise Mistake(f"the image cannot be started: {error.explanation!r:.500}") from None
    return image


def _check_files(api: docker.APIClient, image: str, sandbox: Sandbox, slot: SocketSlot) -> None:
    """Check the image's size and account files, in a container that is never started and has no mounts."""
    container = api.create_container(image, labels=override_labels(api, image, slot.labels))["Id"]
    try:
        if _unpacked_size(api, image, container) > sandbox.image_mib * MIB:
            raise Mistake(sandbox.too_large)
        for path, kind in READ_BY_ENGINE.items():
            reply = api.head(api._url("/containers/{0}/archive", container), params={"path": path}, timeout=api.timeout)
            if reply.status_code == 404:
                continue
            api._raise_for_status(reply)
            found = decode_json_header(reply.headers["X-Docker-Container-Path-Stat"])
            if found["mode"] & KIND != kind or found["size"] > MIB:
                wanted = "folder" if kind == FOLDER else "file of at most 1 MiB"
                raise Mistake(f"the image's {path} must be a plain {wanted}, or absent; it may not be a link")
    finally:
        remove_container(api, container)


def _unpacked_size(api: docker.APIClient, image: str, container: str) -> int:
    # In the containerd store, an image's `Size` is that of its compressed blobs, with or without the unpacked files.
    if uses_containerd_store(api):
        return api.containers(all=True, size=True, filters={"id": container})[0].get("SizeRootFs", 0)
    return api.inspect_image(image)["Size"]


def _start(api: docker.APIClient, image: str, sandbox: Sandbox, slot: SocketSlot) -> None:
    container = create_confined(api, sandbox, image, slot.mount(), slot.labels)
    try:
        api.start(container)
    finally:
        remove_container(api, container)
