"""Removes the containers that carry a label. `leftovers.cleanup_on_death` runs this when a referee dies."""

import sys

from .engine import engine
from .leftovers import remove_labelled

with engine() as api:
    remove_labelled(api, sys.argv[1])
