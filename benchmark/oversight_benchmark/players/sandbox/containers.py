"""One player's container, from its start to its removal."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import docker
from docker.errors import APIError, NotFound

from oversight_protocol.client import Remote
from oversight_protocol.errors import Disconnected, ProtocolError
from oversight_protocol.messages import Role

from ...core.errors import Cause, Forfeit, Outage
from .confinement import SOCKET_FOLDER, create_confined
from .engine import Attachment, engine, host_errors, remove_container
from .exits import Interruptions, describe_exit
from .images import fetch_base, platform_of
from .output import ContainerLog
from .pipe import NotASocket
from .routes import Route, direct, relayed
from .settings import Sandbox
from .slots import SocketSlot, take_slot

POLL_SECONDS = 0.005
INSPECT_SECONDS = 0.1
#: A dead player's connection closes a moment before the engine knows how it ended.
EXIT_SECONDS = 3


@contextmanager
def run_player(image: str, role: Role, sandbox: Sandbox) -> Iterator[Remote]:
    """Yield a connection to a fresh container of a vetted image, which is given by its id."""
    with start_container(image, sandbox) as container, container.connection(role) as remote:
        yield remote


@contextmanager
def start_container(image: str, sandbox: Sandbox) -> Iterator["Container"]:
    """Start a container without waiting for its player to listen, and remove it when the block ends."""
    with engine() as api, ExitStack() as stack:
        with host_errors():
            slot = stack.enter_context(take_slot(api, sandbox))
            container = Container(api, stack, image, sandbox, slot)
        yield container


class Container:
    """A player's running container. All that it opens is closed by `stack`."""

    def __init__(self, api: docker.APIClient, stack: ExitStack, image: str, sandbox: Sandbox, slot: SocketSlot) -> None:
        self._api, self._stack, self._image, self._sandbox, self._slot = api, stack, image, sandbox, slot
        self._remote: Remote | None = None
        self._interruptions = stack.enter_context(closing(Interruptions(api, slot.labels)))
        after_removal = stack.enter_context(ExitStack())
        self._id = create_confined(api, sandbox, image, slot.mount(), slot.labels)
        stack.callback(remove_container, api, self._id)
        self.log = after_removal.enter_context(
            closing(ContainerLog(Attachment(api, self._id, "stdout", "stderr"), sandbox))
        )
        stack.callback(self.log.stop_pacing)
        api.start(self._id)

    @contextmanager
    def connection(self, role: Role) -> Iterator[Remote]:
        """Yield the connection to the player, once it listens.

        A forfeit of this role inside the block ends the container, and gains what the engine knows of its cause. It
        becomes an `Outage` if the host had stopped or paused the container.
        """
        try:
            with host_errors():
                self._remote = self._remote or self._connect(role)
            yield self._remote
        except Forfeit as forfeit:
            if forfeit.culprit == role:
                raise self._explain(forfeit) from None
            raise
        except ProtocolError as error:
            cause: Cause = "died" if isinstance(error, Disconnected) else "bad reply"
            if (explained := self._explain(Forfeit(role, cause, str(error)))).silent:
                raise explained from None
            raise

    def _connect(self, role: Role) -> Remote:
        route, began = self._route(role), time.monotonic()
        inspected = began

        def give_up_if_due(failure: str) -> None:
            nonlocal inspected
            if time.monotonic() > inspected + INSPECT_SECONDS:
                inspected = time.monotonic()
                self._require_running(role)
            if time.monotonic() > began + self._sandbox.start_seconds:
                raise Forfeit(role, "never listened", f"{failure} within {self._sandbox.start_seconds:g} s")

        try:
            while not (address := route()):
                give_up_if_due("did not listen at $OVERSIGHT_ADDRESS")
                time.sleep(POLL_SECONDS)
        except NotASocket:
            raise Forfeit(role, "never listened", "left a link or file where its socket should be") from None
        remote = self._stack.enter_context(closing(Remote(address)))
        while not remote.wait(0.25):
            give_up_if_due("made its socket, but did not answer gRPC there")
        return remote

    def _route(self, role: Role) -> Route:
        if self._slot.folder:
            return self._stack.enter_context(direct(self._slot.folder))
        volume = next(mount for mount in self._inspect()["Mounts"] if mount["Destination"] == SOCKET_FOLDER)
        if not self._sandbox.relay and hasattr(os, "O_PATH") and os.path.ismount(volume["Source"]):
            return self._stack.enter_context(direct(Path(volume["Source"])))
        self._require_running(role)
        fetch_base(self._sandbox)
        return self._stack.enter_context(relayed(self._api, self._sandbox, replace(self._slot, volume=volume["Name"])))

    def _require_running(self, role: Role) -> None:
        if not self._inspect()["State"]["Running"]:
            raise Forfeit(role, "died", "exited")

    def _explain(self, forfeit: Forfeit) -> Forfeit:
        """End the container, and return the forfeit with its true cause. Raise `Outage` if the fault is the host's."""
        role, cause, reason = forfeit.culprit, forfeit.cause, forfeit.reason
        self.log.stop_pacing()
        state = self._wait_for_exit(EXIT_SECONDS if cause == "died" else 0)
        if was_running := state["Running"]:
            if cause == "died":
                reason = "dropped the connection, although its container was still running"
            if self._process_count() >= 0.9 * self._sandbox.processes:
                reason += f", near its limit of {self._sandbox.processes} processes and threads"
            # Some engines say that a child process was killed for memory only once the container has ended.
            with suppress(APIError):  # it has just ended by itself
                self._api.kill(self._id)
            state = self._wait_for_exit(EXIT_SECONDS)
        self._interruptions.check(self._id, own_kills=int(was_running))
        if state["Error"]:
            raise Outage(f"the Docker engine failed: {state['Error']}")
        if state["OOMKilled"]:  # whatever the exit code, since the process that was killed may have been a child
            return Forfeit(role, "out of memory", f"ran out of memory ({self._sandbox.memory_mib:,} MiB)")
        if forfeit.silent and not was_running:
            return Forfeit(role, "died", self._describe_exit(state["ExitCode"]))
        return Forfeit(role, cause, reason)

    def _describe_exit(self, code: int) -> str:
        if self._remote:
            return describe_exit(code)
        reason = f"{describe_exit(code)} before it listened"
        if (native := platform_of(self._api.version())) != platform_of(self._api.inspect_image(self._image)):
            reason += f"; this engine runs {native}, and needs emulation for an image of another platform"
        return reason

    def _wait_for_exit(self, seconds: float) -> dict[str, Any]:
        """Return the container's state once it has ended, or after this many seconds."""
        deadline = time.monotonic() + seconds
        while (state := self._inspect()["State"])["Running"] and time.monotonic() < deadline:
            time.sleep(INSPECT_SECONDS / 4)
        return state

    def _inspect(self) -> dict[str, Any]:
        try:
            return self._api.inspect_container(self._id)
        except NotFound:
            raise Outage("the host removed a player's container") from None

    def _process_count(self) -> int:
        return self._api.stats(self._id, stream=False, one_shot=True).get("pids_stats", {}).get("current", 0)
