"""Servers in child processes of this one. They stay warm, since their imports take longer than most matches."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

from oversight_protocol.client import Remote
from oversight_services.common.inputs import Inputs

from ..core.errors import Outage
from ..core.threads import ONE_THREAD

START_SECONDS = 60


class ServerProcess:
    """One child process that serves a player or the archive on a private socket."""

    def __init__(self, role: str, *source: str) -> None:
        self._socket = Path(tempfile.mkdtemp(prefix="oversight-")) / "socket"
        self.address = f"unix:{self._socket}"
        self._endpoint: Remote | None = None
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", "oversight_services.servers.child", role, str(self._socket), *source],
            env={name: value for name, value in os.environ.items() if name != "OVERSIGHT_KEY"} | ONE_THREAD,
            stdin=subprocess.PIPE,
            stdout=2,  # a player's prints must not mix with --json
            start_new_session=True,  # or Ctrl-C would kill the player first, and count as its forfeit
        )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def ready(self) -> Remote:
        deadline = time.monotonic() + START_SECONDS
        while not self._socket.is_socket():
            if not self.alive or time.monotonic() > deadline:
                raise Outage("a local server failed to start")
            time.sleep(0.005)
        if self._endpoint is None:
            self._endpoint = Remote(self.address)
            self._endpoint.wait(START_SECONDS)  # the socket appears a moment before it listens
        return self._endpoint

    def inputs(self) -> Inputs:
        """Return all that the player in a user's file has read since its server started."""
        record = self._socket.with_name("inputs.json")
        return json.loads(record.read_text()) if record.exists() else {}

    def cause_of_death(self) -> str | None:
        with suppress(subprocess.TimeoutExpired):
            code = self._process.wait(0.2)
            return f"exited with code {code}" if code >= 0 else f"was killed by {signal.strsignal(-code)}"
        return None

    def stop(self) -> None:
        if self._endpoint:
            self._endpoint.close()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)  # with any children that the player started
        self._process.communicate()
        shutil.rmtree(self._socket.parent, ignore_errors=True)


class WarmServers(threading.local):
    """The running servers. Each thread has its own, so that one match never stops the players of another."""

    def __init__(self) -> None:
        self._servers: dict[tuple[str, ...], ServerProcess] = {}

    def get(self, *arguments: str) -> ServerProcess:
        """Return the server with these arguments. If it is not running, start it, but do not wait for it."""
        if arguments in self._servers and not self._servers[arguments].alive:
            self.stop(*arguments)
        if arguments not in self._servers:
            self._servers[arguments] = ServerProcess(*arguments)
        return self._servers[arguments]

    def stop(self, *prefix: str) -> None:
        """Stop the servers whose arguments begin with `prefix`."""
        for arguments in [arguments for arguments in self._servers if arguments[: len(prefix)] == prefix]:
            self._servers.pop(arguments).stop()


warm = WarmServers()
