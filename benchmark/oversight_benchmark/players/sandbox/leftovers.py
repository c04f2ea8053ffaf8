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
    """Removes and counts all of this owner's containers, with their own volumes. Call it while none is in use."""
    with engine() as api:
        return remove_labelled(api, f"{OWNER}={sandbox.owner}")


def remove_labelled(api: docker.APIClient, *labels: str) -> int:
    # Newest first, so a relay goes before the player whose volume it holds.
    containers = api.containers(all=True, quiet=True, filters={"label": list(labels)})
    for container in containers:
        remove_container(api, container["Id"])
    return len(containers)


@contextmanager
def janitor(slot_id: str) -> Iterator[None]:
    """Leaves a shell waiting on a pipe. If this process dies inside the block, it removes the slot's containers."""
    script = 'exec 3<&0; (read -r _ <&3 || exec "$@") &'  # detached, or killing our process tree would take it too
    clean = [sys.executable, "-P", "-m", __package__, f"{SLOT}={slot_id}"]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        ["sh", "-c", script, "sh", *clean], 0, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    ) as shell:
        assert shell.stdin
        try:
            yield
        finally:
            shell.stdin.write(b"\n")
