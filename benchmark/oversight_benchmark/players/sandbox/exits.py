"""Why a container ended: whether the host interrupted it, and what its exit code means."""

import threading
from collections.abc import Mapping
from contextlib import suppress

import docker
from docker.errors import DockerException

from ...core.errors import Outage
from .leftovers import SLOT

EVENT_SECONDS = 30
#: Linux's numbers, which hold in a container whatever system the referee runs on.
SIGNALS = {
    2: "SIGINT, an interrupt",
    4: "SIGILL, an instruction that this processor lacks",
    6: "SIGABRT, an abort in native code",
    7: "SIGBUS, often from a full /dev/shm",
    8: "SIGFPE, an arithmetic fault in native code",
    9: "SIGKILL",
    11: "SIGSEGV, a segmentation fault",
    13: "SIGPIPE, a write to a closed pipe",
    15: "SIGTERM",
    31: "SIGSYS, a forbidden system call",
}
EXIT_CODES = {
    0: "its command ended, although a player must keep serving",
    1: "usually an uncaught exception",
    126: "its command is not executable",
    127: "its command or a shared library was not found",
} | {128 + number: f"signal {name}" for number, name in SIGNALS.items()}


def describe_exit(code: int) -> str:
    """Say how a container exited. The player chose the number, but none of the words."""
    return f"exited with code {code}" + (f" ({EXIT_CODES[code]})" if code in EXIT_CODES else "")


class Interruptions:
    """The engine's record of the signals and pauses that the containers of one slot were sent.

    A player can exit with any code, so its exit code cannot show that the host stopped it. The engine reports `kill`
    and `pause` only for requests to its API, which no player can reach. Create this before the containers.
    """

    def __init__(self, api: docker.APIClient, labels: Mapping[str, str]) -> None:
        # The events wait in the socket until they are needed. A player can cause only one of these, so it cannot
        # overflow the stream.
        wanted = {"type": "container", "label": f"{SLOT}={labels[SLOT]}", "event": ["kill", "pause", "die"]}
        self._events = api.events(filters=wanted, decode=True)

    def check(self, container: str, own_kills: int) -> None:
        """Raise `Outage` if anyone else signalled or paused a container before this one, which has ended, did so."""
        timeout = threading.Timer(EVENT_SECONDS, self.close)
        timeout.start()
        try:
            for event in self._events:
                action, is_player = event["Action"], event["Actor"]["ID"] == container
                if action == "die":
                    if is_player:
                        return
                elif action == "kill" and is_player and own_kills:
                    own_kills -= 1
                else:
                    raise Outage(f"the host {'paused' if action == 'pause' else 'stopped'} a player's container")
        finally:
            timeout.cancel()
        raise Outage("the Docker engine restarted or stalled during a match")

    def close(self) -> None:
        with suppress(OSError, AttributeError, DockerException):  # the engine has closed it already
            self._events.close()
