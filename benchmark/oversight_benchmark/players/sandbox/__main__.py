"""The janitor's last act: removes the containers that carry a label."""

import sys

from .engine import engine
from .leftovers import remove_labelled

with engine() as api:
    remove_labelled(api, sys.argv[1])
