"""How much memory a device has left, so that work that cannot fit is refused before it starts."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

if TYPE_CHECKING:
    import torch

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def free_bytes(device: "torch.device") -> int:
    """Return the memory that this process can still take on `device`."""
    import torch

    if device.type == "cuda":
        unused_by_torch = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + unused_by_torch
    free = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # inside a container, psutil reports the host's memory
        free = min(free, int(CONTAINER_LIMIT.read_text()) - psutil.Process().memory_info().rss)
    return free


def gigabytes(size: float) -> str:
    """Write a number of bytes for a message."""
    return f"{size / 1e9:,.1f} GB"
