"""Settles, once, that an image can be started. After that, a container that fails to start is our fault."""

from dataclasses import replace

import docker
from docker.errors import APIError
from docker.utils import decode_json_header

from ...core.errors import Mistake, Outage
from .confinement import create_confined, labels_over
from .engine import engine, remove_container
from .images import fetch_base, image_id
from .settings import MIB, Sandbox
from .slots import SocketSlot, take_slot

# Go's file modes, in which the engine reports.
FOLDER, FILE, KIND = 1 << 31, 0, 0x8F28_0000
#: The engine reads these, outside any limit, before it starts a container. A pipe there would hang it.
READ_BY_ENGINE = {"/etc": FOLDER, "/etc/passwd": FILE, "/etc/group": FILE}


def vet_image(name: str, sandbox: Sandbox) -> str:
    """The id of a local image, once it has been seen to start. Raises `Mistake` if the fault is the image's."""
    image = image_id(name)
    with engine() as api, take_slot(api, replace(sandbox, slots={})) as slot:
        if api.inspect_image(image)["Size"] > sandbox.image_mib * MIB:
            raise Mistake(sandbox.too_large)
        try:
            _check_accounts(api, image, slot)
            _start(api, image, sandbox, slot)
        except APIError as error:
            # The engine's status codes do not say whose fault it is, so see whether a sound image fares better.
            try:
                _start(api, fetch_base(sandbox), sandbox, slot)
            except APIError as control:
                raise Outage(f"the Docker engine cannot start a sandbox: {control.explanation}") from control
            raise Mistake(f"the image cannot be started: {error.explanation!r:.500}") from None
    return image


def _check_accounts(api: docker.APIClient, image: str, slot: SocketSlot) -> None:
    """In a container that is never started, and has no mount to hide a path."""
    container = api.create_container(image, labels=labels_over(api, image, slot.labels))["Id"]
    try:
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


def _start(api: docker.APIClient, image: str, sandbox: Sandbox, slot: SocketSlot) -> None:
    container = create_confined(api, sandbox, image, slot.mount(), slot.labels)
    try:
        api.start(container)
    finally:
        remove_container(api, container)
