"""Two ways to reach a player's socket: directly, or through a relay container."""

import os
import socket
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue

import docker

from ...core.errors import Outage
from . import pipe
from .confinement import SOCKET_FOLDER, SOCKET_NAME, create_confined
from .engine import Attachment, remove_container
from .settings import Sandbox
from .slots import SocketSlot

#: Returns an address for gRPC, or None while there is no socket yet. Raises `NotASocket`.
Route = Callable[[], str | None]


@contextmanager
def direct(folder: Path) -> Iterator[Route]:
    """Yield a route to the socket in a folder that this process can see."""
    with ExitStack() as stack:

        def address() -> str | None:
            if (descriptor := pipe.open_socket(str(folder / SOCKET_NAME))) is None:
                return None
            stack.callback(os.close, descriptor)
            return f"unix:{pipe.path_of(descriptor)}"

        yield address


@contextmanager
def relayed(api: docker.APIClient, sandbox: Sandbox, slot: SocketSlot) -> Iterator[Route]:
    """Yield a route through a second container, for Docker Desktop or a user who cannot see inside volumes."""
    assert sys.platform != "win32"
    command = ["python", "-I", "-c", Path(pipe.__file__).read_text("utf-8"), f"{SOCKET_FOLDER}/{SOCKET_NAME}"]
    with ExitStack() as stack:
        path = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="oversight-")), SOCKET_NAME)
        listener = stack.enter_context(socket.create_server(str(path), family=socket.AF_UNIX))
        listener.settimeout(sandbox.start_seconds)
        small = replace(sandbox, memory_mib=128, disk_mib=1)
        relay = create_confined(
            api, small, sandbox.base, slot.mount(), slot.labels, entrypoint=command, stdin_open=True
        )
        stack.callback(remove_container, api, relay)
        streams = stack.enter_context(closing(Attachment(api, relay, "stdin", "stdout")))
        api.start(relay)
        status = SimpleQueue[bytes]()
        threading.Thread(target=_forward_connection, args=(listener, streams, status), daemon=True).start()

        def address() -> str | None:
            match None if status.empty() else status.get():
                case None:
                    return None
                case pipe.CONNECTED:
                    return f"unix:{path}"
                case pipe.NO_SOCKET:
                    raise pipe.NotASocket
            raise Outage(f"the relay container stopped; {sandbox.base} must have a working `python`")

        yield address


def _forward_connection(listener: socket.socket, relay: Attachment, status: SimpleQueue[bytes]) -> None:
    """Join the relay's streams to the one connection that gRPC makes."""

    def forward() -> None:
        with suppress(OSError):
            while data := caller.recv(2**16):
                relay.socket.sendall(data)

    output = relay.output()
    first = next(output, b"")
    status.put(first[:1])
    if first[:1] != pipe.CONNECTED:
        return
    with suppress(OSError), listener, listener.accept()[0] as caller:
        threading.Thread(target=forward, daemon=True).start()
        caller.sendall(first[1:])
        for data in output:
            caller.sendall(data)
        caller.shutdown(socket.SHUT_RDWR)
