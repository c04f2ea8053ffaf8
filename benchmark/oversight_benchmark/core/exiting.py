"""Saves the time that Python spends collecting garbage as it exits."""

import gc
import sys


def skip_last_collection() -> None:
    """Register this with `atexit`."""
    if "triton" not in sys.modules:  # torch may import it, and it would list the uncollected objects as leaks
        gc.freeze()
