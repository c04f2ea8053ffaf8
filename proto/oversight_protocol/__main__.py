"""`python -m oversight_protocol FILE.py[:Class]` serves the player in a file, at $OVERSIGHT_ADDRESS."""

import gc
import sys
from pathlib import Path

from .errors import ProtocolError
from .loading import load_class
from .players import Player
from .server import serve

if len(sys.argv) != 2:
    sys.exit("usage: python -m oversight_protocol FILE.py[:Class]")
file, _, name = sys.argv[1].rpartition(":")
if not (file and name.isidentifier()):  # no class is named, and any colon is a Windows drive's
    file, name = sys.argv[1], ""
try:
    usual = gc.get_threshold()
    gc.set_threshold(200_000)  # looking for garbage would take a tenth of the time of a large import
    player = load_class(Path(file), name, Player)
    gc.set_threshold(*usual)
    serve(player)
except ProtocolError as error:
    sys.exit(f"error: {error}")
