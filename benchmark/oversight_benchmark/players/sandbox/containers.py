"""One player's container, from its start to its removal."""

import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import docker
from docker.errors import APIError

from oversight_protocol.client import Remote
from oversight_protocol.errors import Disconnected, ProtocolError
from oversight_protocol.messages import Role

from ...core.errors import Forfeit
from .confinement import SOCKET_FOLDER, create_confined
from .engine import Attachment, engine, remove_container
from .images import fetch_base
from .output import ContainerLog
from .pipe import NotASocket
from .routes import Route, direct, relayed
from .settings import Sandbox
from .slots import SocketSlot, take_slot

POLL_SECONDS = 0.025
#: A dead player's connection closes a moment before the engine knows how it ended.
EXIT_SECONDS = 3


@contextmanager
def run_player(image: str, role: Role, sandbox: Sandbox) -> Iterator[Remote]:
    """A connection to a fresh container of a vetted image, given by id. Raises `Forfeit` if it does not come up.

    A forfeit of this role that passes through the block gains what the engine knows of its cause.
    """
    with engine() as api, take_slot(api, sandbox) as slot, ExitStack() as stack:
        container = stack.enter_context(_running(api, image, role, sandbox, slot))
        try:
            remote = container.connect(stack.enter_context(container.route(slot)))
            with closing(remote):
                yield remote
        except Forfeit as forfeit:
            if forfeit.culprit == role:
                raise container.explain(forfeit) from None
            raise
        except ProtocolError as error:
            if (ended := container.ending(isinstance(error, Disconnected))) is None:
                raise
            raise ended from None


@dataclass(frozen=True)
class Container:
    api: docker.APIClient
    name: str
    role: Role
    sandbox: Sandbox
    output: ContainerLog

    def route(self, slot: SocketSlot) -> AbstractContextManager[Route]:
        if slot.folder:
            return direct(slot.folder)
        mounts = self.api.inspect_container(self.name)["Mounts"]
        volume = next(mount for mount in mounts if mount["Destination"] == SOCKET_FOLDER)
        if not self.sandbox.relay and hasattr(os, "O_PATH") and os.path.ismount(volume["Source"]):
            return direct(Path(volume["Source"]))
        if ended := self.ending():
            raise ended
        fetch_base(self.sandbox)
        return relayed(self.api, self.sandbox, replace(slot, volume=volume["Name"]))

    def connect(self, route: Route) -> Remote:
        deadline = time.monotonic() + self.sandbox.start_seconds

        def give_up_if_due(what: str) -> None:
            if ended := self.ending():
                raise ended
            if time.monotonic() > deadline:
                raise Forfeit(self.role, "never listened", f"{what} within {self.sandbox.start_seconds:g} s")

        try:
            while not (address := route()):
                give_up_if_due("did not listen at $OVERSIGHT_ADDRESS")
                time.sleep(POLL_SECONDS)
        except NotASocket:
            raise Forfeit(self.role, "never listened", "left a link or file where its socket should be") from None
        with ExitStack() as on_failure:
            remote = on_failure.enter_context(closing(Remote(address)))
            while not remote.wait(0.25):
                give_up_if_due("made its socket, but did not answer gRPC there")
            on_failure.pop_all()
        return remote

    def explain(self, forfeit: Forfeit) -> Forfeit:
        if ended := self.ending(forfeit.cause == "died"):
            return ended if forfeit.silent or ended.cause == "out of memory" else forfeit
        if self._processes() >= 0.9 * self.sandbox.processes:
            forfeit.reason += f", near its limit of {self.sandbox.processes} processes and threads"
        # Only once the container has ended does the engine say whether a child in it was killed for memory.
        self.output.hurry()
        with suppress(APIError):  # it has just ended by itself
            self.api.kill(self.name)
        ended = self.ending(expected=True)
        return ended if ended and ended.cause == "out of memory" else forfeit

    def ending(self, expected: bool = False) -> Forfeit | None:
        """How the container ended, if it has."""
        deadline = time.monotonic() + EXIT_SECONDS * expected
        while (state := self._state())["Running"] and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
        if state["OOMKilled"]:  # whatever the exit code, since the process killed may have been a child
            return Forfeit(self.role, "out of memory", f"ran out of memory ({self.sandbox.memory_mib:,} MiB)")
        return None if state["Running"] else Forfeit(self.role, "died", f"exited with code {state['ExitCode']}")

    def _state(self) -> dict[str, Any]:
        return self.api.inspect_container(self.name)["State"]

    def _processes(self) -> int:
        return self.api.stats(self.name, stream=False, one_shot=True).get("pids_stats", {}).get("current", 0)


@contextmanager
def _running(api: docker.APIClient, image: str, role: Role, sandbox: Sandbox, slot: SocketSlot) -> Iterator[Container]:
    name = create_confined(api, sandbox, image, slot.mount(), slot.labels)
    with ExitStack() as after_removal:
        try:
            output = ContainerLog(Attachment(api, name, "stdout", "stderr"), sandbox)
            after_removal.callback(output.save)
            try:
                api.start(name)
                yield Container(api, name, role, sandbox, output)
            finally:
                output.hurry()
        finally:
            remove_container(api, name)
