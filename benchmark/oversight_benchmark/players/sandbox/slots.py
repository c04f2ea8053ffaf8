"""The small volume in which a player makes its socket."""

import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import docker
from docker.errors import APIError
from docker.types import DriverConfig, Mount

from ...core.errors import Outage
from .confinement import SOCKET_FOLDER
from .leftovers import OWNER, SLOT, cleanup_on_death, remove_labelled
from .settings import Sandbox

VOLUME_OPTIONS = {"type": "tmpfs", "device": "tmpfs", "o": "size=64k,nr_inodes=16,mode=1777,noexec,nosuid,nodev"}
WAIT_SECONDS = 600


@dataclass(frozen=True)
class SocketSlot:
    """A volume for one player's socket."""

    #: The labels of every container that uses it.
    labels: dict[str, str]
    #: With no name, the volume is made with the player's container and removed with it.
    volume: str | None = None
    #: Where the volume is mounted for this process, if it is.
    folder: Path | None = None

    def mount(self) -> Mount:
        # Without `no_copy`, Docker would fill the volume from the image and take its mode from there.
        driver = DriverConfig("local", VOLUME_OPTIONS)
        return Mount(SOCKET_FOLDER, self.volume, no_copy=True, labels=self.labels, driver_config=driver)


@contextmanager
def take_slot(api: docker.APIClient, sandbox: Sandbox) -> Iterator[SocketSlot]:
    """Yield an empty slot that no other process is using."""
    if not sandbox.slots:
        slot_id = uuid4().hex
        with cleanup_on_death(slot_id):
            try:
                yield SocketSlot({OWNER: sandbox.owner, SLOT: slot_id})
            finally:
                # A container that someone else removed leaves its volume behind.
                for left in api.volumes({"label": f"{SLOT}={slot_id}"})["Volumes"] or ():
                    with suppress(APIError):
                        api.remove_volume(left["Name"])
        return
    with _lock_one(list(sandbox.slots)) as volume:
        remove_labelled(api, f"{SLOT}={volume}")  # a killed worker's player may still be in there
        _wipe(sandbox.slots[volume])
        yield SocketSlot({OWNER: sandbox.owner, SLOT: volume}, volume, sandbox.slots[volume])


@contextmanager
def _lock_one(volumes: list[str]) -> Iterator[str]:
    """Lock one free volume, and yield its name. The locks are outside the volumes, so no player can hold one."""
    assert sys.platform != "win32"
    import fcntl

    deadline = time.monotonic() + WAIT_SECONDS
    while time.monotonic() < deadline:
        for volume in volumes:
            with Path(tempfile.gettempdir(), f"oversight-slot-{volume}.lock").open("w") as lock:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    continue
                yield volume
                return
        time.sleep(0.05)
    raise Outage(f"none of the {len(volumes)} sandbox slots came free")


def _wipe(folder: Path) -> None:
    try:
        for path in folder.iterdir():
            if path.is_symlink() or not path.is_dir():
                path.unlink()
            else:
                shutil.rmtree(path)
    except OSError as error:
        raise Outage(f"cannot empty the sandbox slot {folder}: {error.strerror}") from error
