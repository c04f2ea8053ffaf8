"""Runs untrusted players in Docker containers, with no network and within limits.

`Sandbox` holds the limits, and `run_player` returns a connection to a fresh container. It takes an image's id from
`vet_image` (a local image), `load_image` (a saved image) or `script_image` (a lone Python file). A fault of the engine
or of the host is always raised as an `Outage`. `docs/sandbox.md` describes what the sandbox enforces.
"""

from .containers import run_player
from .images import USUAL_PLATFORM, engine_platform, image_id, image_platforms, remove_image
from .leftovers import sweep
from .settings import Sandbox
from .slots import VOLUME_OPTIONS
from .stock_images import player_files, script_image, stock_image
from .supply import ContainerSupply
from .uploads import load_image
from .vetting import vet_image

__all__ = [
    "USUAL_PLATFORM",
    "VOLUME_OPTIONS",
    "ContainerSupply",
    "Sandbox",
    "engine_platform",
    "image_id",
    "image_platforms",
    "load_image",
    "player_files",
    "remove_image",
    "run_player",
    "script_image",
    "stock_image",
    "sweep",
    "vet_image",
]
