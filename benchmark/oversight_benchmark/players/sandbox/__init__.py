"""Runs untrusted players in Docker containers, with no network and within limits.

`Sandbox` holds the limits, and `run_player` returns a connection to a fresh container. It takes an image's id from
`vet_image` (a local image), `load_image` (a saved image) or `script_image` (a lone Python file). A fault of the engine
or of the host is always raised as an `Outage`. `docs/sandbox.md` describes what the sandbox enforces.
"""

from .containers import Container, run_player, start_container
from .images import engine_platform, image_id, remove_image
from .leftovers import sweep
from .settings import Sandbox
from .slots import VOLUME_OPTIONS
from .stock_images import player_files, script_image, stock_image
from .uploads import load_image
from .vetting import vet_image

__all__ = [
    "VOLUME_OPTIONS",
    "Container",
    "Sandbox",
    "engine_platform",
    "image_id",
    "load_image",
    "player_files",
    "remove_image",
    "run_player",
    "script_image",
    "start_container",
    "stock_image",
    "sweep",
    "vet_image",
]
