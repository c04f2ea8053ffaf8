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
#: Windows has no private socket that gRPC can use everywhere, so there a server takes a free port on loopback.
UNIX_SOCKETS = sys.platform != "win32"


class ServerProcess:
    """One child process that serves a player or the archive. `arguments` are those of `servers.child`."""

    def __init__(self, *arguments: str) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="oversight-"))
        self._listen = f"unix:{self._folder / 'socket'}" if UNIX_SOCKETS else "127.0.0.1:0"
        self._endpoint: Remote | None = None
        self._lock = threading.Lock()
        module = "oversight_services.servers.child"
        # It gets a process group of its own, or Ctrl-C would kill the player first, and count as its forfeit.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", module, str(self._folder), self._listen, *arguments],
            env={name: value for name, value in os.environ.items() if name != "OVERSIGHT_KEY"} | ONE_THREAD,
            stdin=subprocess.PIPE,
            stdout=2,  # a player's prints must not mix with --json
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    @property
    def address(self) -> str:
        """Where it listens. A port is known only once the server has started, so this may wait."""
        return self._listen if UNIX_SOCKETS else self._wait_for_address()

    def ready(self) -> Remote:
        """Return the connection to the server, once it listens."""
        with self._lock:
            self._endpoint = self._endpoint or Remote(self._wait_for_address())
        return self._endpoint

    def inputs(self) -> Inputs:
        """Return all that the player in a user's file has read since its server started."""
        record = self._folder / "inputs.json"
        return json.loads(record.read_bytes()) if record.exists() else {}

    def cause_of_death(self) -> str | None:
        with suppress(subprocess.TimeoutExpired):
            code = self._process.wait(0.2)
            return f"exited with code {code}" if code >= 0 else f"was killed by {signal.strsignal(-code)}"
        return None

    def stop(self) -> None:
        """Kill the server, with any processes that its player started."""
        if self._endpoint:
            self._endpoint.close()
        if sys.platform == "win32":
            import psutil

            with suppress(psutil.Error):
                for child in psutil.Process(self._process.pid).children(recursive=True):
                    with suppress(psutil.Error):
                        child.kill()
            self._process.kill()
        else:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _wait_for_address(self) -> str:
        deadline = time.monotonic() + START_SECONDS
        while self.alive and time.monotonic() < deadline:
            with suppress(FileNotFoundError, PermissionError):  # Windows locks a file while it is being renamed
                return (self._folder / "address").read_text("utf-8")
            time.sleep(0.005)
        raise Outage("a local server failed to start")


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
