"""Opens a player's socket safely. Run as a program, in the relay container, it joins that socket to stdin and stdout.

It imports only the standard library, because the relay's image has nothing else.
"""

import os
import socket
import stat
import sys
import threading
import time
from contextlib import suppress

CONNECTED, NO_SOCKET = b"+", b"!"


class NotASocket(Exception):
    """The player left something else, such as a link, where its socket should be."""


def open_socket(path: str) -> int | None:
    """Return a descriptor for the socket, if it exists yet. The player can change the path, but not the descriptor."""
    assert sys.platform == "linux"
    try:
        descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    except FileNotFoundError:
        return None
    if not stat.S_ISSOCK(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise NotASocket
    return descriptor


def path_of(descriptor: int) -> str:
    """Return a path by which this process can connect to the descriptor's socket."""
    return f"/proc/self/fd/{descriptor}"


def relay(path: str) -> None:
    """Join the socket to standard input and output. The first byte written says whether a connection follows."""
    assert sys.platform == "linux"
    try:
        while (descriptor := open_socket(path)) is None:
            time.sleep(0.01)
    except NotASocket:
        os.write(1, NO_SOCKET)
        return
    player = socket.socket(socket.AF_UNIX)
    while player.connect_ex(path_of(descriptor)):
        time.sleep(0.01)
    os.write(1, CONNECTED)

    def forward() -> None:
        with suppress(OSError):
            while data := os.read(0, 2**16):
                player.sendall(data)

    threading.Thread(target=forward, daemon=True).start()
    with suppress(OSError):
        while data := player.recv(2**16):
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    relay(sys.argv[1])
