"""The sandbox's limits."""

import os
import sys
from dataclasses import dataclass, field
from pathlib import Path

from ...core.errors import Mistake

MIB = 2**20
PUBLIC_BASE = "python:3.14-slim"
#: The limit on a lone Python file, wherever it is checked, submitted or built.
MAX_SCRIPT_BYTES = 16 * MIB


@dataclass(frozen=True)
class Sandbox:
    """The defaults are the limits of a hosted leaderboard, and of `oversight check`."""

    #: There is no swap. Files in /tmp and /dev/shm count too.
    memory_mib: int = 2048
    cpus: float = 1.0
    #: Each thread counts as a process.
    processes: int = 256
    #: The size of /tmp, and of /dev/shm. Nothing else can hold data.
    disk_mib: int = 256
    #: How much of the end of a container's output is kept.
    log_kib: int = 64
    start_seconds: float = 30
    #: The most that an uploaded image may hold once unpacked.
    image_mib: int = 8192
    image_files: int = 500_000

    #: Labels the containers, so that deployments which share an engine never sweep each other's.
    owner: str = field(default_factory=lambda: os.environ.get("OVERSIGHT_SANDBOX_OWNER") or "local")
    #: For a referee that is itself a container: the engine's name for each slot volume, and where it is mounted here.
    slots: dict[str, Path] = field(default_factory=dict)
    #: Reach players through a relay container even where their socket could be dialled.
    relay: bool = field(default_factory=lambda: os.environ.get("OVERSIGHT_RELAY") == "1")
    #: Load a saved image that has no variant for the engine's processor, and run it under emulation.
    emulation: bool = False
    #: The Python image under the stock image and the relay.
    base: str = field(default_factory=lambda: os.environ.get("OVERSIGHT_PLAYER_BASE") or PUBLIC_BASE)
    #: Each container's output is appended to this file when it ends. With none, it goes to standard error.
    log: Path | None = None

    @property
    def too_large(self) -> str:
        """The message that refuses an image over the limits."""
        return f"the image is too large: unpacked, it may hold {self.image_mib:,} MiB in {self.image_files:,} files"


def refuse_on_windows() -> None:
    """Raise `Mistake` on Windows, which lacks the sandbox's Unix sockets. Every way of getting an image calls this."""
    if sys.platform == "win32":
        raise Mistake("on Windows the sandbox needs WSL; run this command there, or run a Python file outside it")


def check_script_size(script: Path) -> None:
    """Raise `Mistake` if a lone Python file is over the limit."""
    if script.stat().st_size > MAX_SCRIPT_BYTES:
        raise Mistake(f"a Python file may hold {MAX_SCRIPT_BYTES // MIB} MiB; put anything larger in an image")
