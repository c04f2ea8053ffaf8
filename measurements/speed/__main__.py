"""Times each feature through each interface, at two sizes, beside its baseline. It wants an idle machine.

make bench [PARTS="matches grids"]

It prints the rows of the table in docs/measurements.md. Most parts need Docker.
"""

import sys

from threadpoolctl import threadpool_limits

from .audits import audits
from .cluster import cluster, dispatch, hundred
from .containers import checks, entries, images, loading
from .game import boards, commands, grids, matches, referee
from .services import services
from .stories import stories
from .web import people, site

IN_ORDER = [commands, matches, referee, grids, boards, audits, images, entries, checks, site, people, services]
IN_ORDER += [cluster, dispatch, hundred, loading, stories]
PARTS = {part.__name__: part for part in IN_ORDER}

if strangers := set(sys.argv[1:]) - PARTS.keys():
    sys.exit(f"error: there is no part {strangers.pop()!r}; choose from {', '.join(PARTS)}")
print("| What | Through | Ours | Baseline | Gain | Ours, ten times the size | Baseline | Gain |\n" + "|---" * 8 + "|")
for name in sys.argv[1:] or PARTS:
    with threadpool_limits(1):
        PARTS[name]()
