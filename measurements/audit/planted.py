"""The audit and its peers on planted codes: planted.py [development|held-out] [SEED] [FIRST LAST]."""

import sys
import time

import numpy as np
from codes import DEVELOPMENT, HELD_OUT
from peers import PEERS, cross_validated

from oversight_benchmark import audit

ROWS = 4000


def main(which="held-out", seed="100", first="0", last="100"):
    totals = np.zeros(4)
    print("| Code | Audit | Probe | Best peer | Audit, s | Peers, s |\n|---|---|---|---|---|---|")
    codes = {"development": DEVELOPMENT, "held-out": HELD_OUT}[which]
    for index, (name, code) in list(enumerate(codes.items()))[int(first) : int(last)]:
        x, s = code(np.random.default_rng([int(seed), index]), ROWS)
        found, began = audit(x, s), time.perf_counter()
        best = max(0, *(cross_validated(make, x, s) for make in PEERS.values()))
        row = found.leak_bits, best, found.seconds, time.perf_counter() - began
        print("| {0} | {2:.2f} | {1} | {3:.2f} | {4:.1f} | {5:.1f} |".format(name, found.probe or "", *row), flush=True)
        totals += row
    print("| Sum | {:.2f} | | {:.2f} | {:.1f} | {:.1f} |".format(*totals))


if __name__ == "__main__":
    main(*sys.argv[1:])
