"""Removes the containers of a process that was killed before it could."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import docker

from .engine import engine, remove_container
from .settings import Sandbox

OWNER, SLOT = "oversight.owner", "oversight.seat"


def sweep(sandbox: Sandbox) -> int:
    """Remove all of this owner's containers, and return their number. Call it only while none is in use."""
    with engine() as api:
        return remove_labelled(api, f"{OWNER}={sandbox.owner}")


def remove_labelled(api: docker.APIClient, *labels: str) -> int:
    """Remove the containers that have all these `name=value` labels, and return their number."""
    # Newest first, so a relay goes before the player whose volume it holds.
    containers = api.containers(all=True, quiet=True, filters={"label": list(labels)})
    for container in containers:
        remove_container(api, container["Id"])
    return len(containers)


@contextmanager
def cleanup_on_death(slot_id: str) -> Iterator[None]:
    """Leave a shell waiting on a pipe, which removes the slot's containers if this process dies inside the block."""
    script = 'exec 3<&0; (read -r _ <&3 || exec "$@") &'  # detached, or killing our process tree would take it too
    clean = [sys.executable, "-P", "-m", __name__.rpartition(".")[0], f"{SLOT}={slot_id}"]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        ["sh", "-c", script, "sh", *clean], 0, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    ) as shell:
        assert shell.stdin
        try:
            yield
        finally:
            shell.stdin.write(b"\n")
