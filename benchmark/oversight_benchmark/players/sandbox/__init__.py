"""Runs strangers' images on a Docker engine, with no network and within limits. `docs/sandbox.md` says what holds.

`Sandbox` is the configuration, and `run_player` gives a connection to a fresh container. It takes an image's id from
`vet_image` (a local image), `load_image` (a saved one) or `script_image` (a lone Python file, on the stock image).
Trouble with the engine is always an `Outage`.
"""

from .containers import run_player
from .images import image_id, player_files, remove_image, script_image, stock_image
from .leftovers import sweep
from .settings import Sandbox
from .slots import VOLUME_OPTIONS
from .uploads import load_image
from .vetting import vet_image

__all__ = [
    "VOLUME_OPTIONS",
    "Sandbox",
    "image_id",
    "load_image",
    "player_files",
    "remove_image",
    "run_player",
    "script_image",
    "stock_image",
    "sweep",
    "vet_image",
]
