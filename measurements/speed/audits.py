"""The audit, beside three stock probes on one split."""

import json
import time

import numpy as np
from sklearn.model_selection import StratifiedShuffleSplit
from threadpoolctl import threadpool_limits

from hosting.processes import COMMAND

from ..audit.codes import HELD_OUT
from ..audit.peers import PEERS, peer_bits
from .clock import FIRST_SEED, SCALES, command, note, row, scratch, statement

CODE, ROWS = "majority of 3 xors", 4000


def stock_probes(x, s):
    began, split = time.perf_counter(), StratifiedShuffleSplit(1, test_size=0.2, random_state=0)
    with threadpool_limits(2):
        best = max(peer_bits(make, x, s, *next(split.split(x, s)), split) for make in PEERS.values())
    return time.perf_counter() - began, best


def audits():
    by_command, by_python = [], []
    for scale in SCALES:
        x, s = HELD_OUT[CODE](np.random.default_rng(FIRST_SEED), ROWS * scale)
        baseline, theirs = stock_probes(x, s)
        with scratch() as folder:
            np.savez(file := folder / "rows.npz", x=x, s=s)
            took, printed = command(*COMMAND, "audit", file, "--json", exits=1)  # for a leak
            by_command.append((took, baseline))
            imports = f"import numpy; from oversight_benchmark import audit; rows = dict(numpy.load({str(file)!r}))"
            by_python.append((statement(imports, "audit(rows['x'], rows['s'])"), baseline))
        note(f"{len(s):,} rows: the audit reads {json.loads(printed)['leak_bits']:.2f} bit, the best peer {theirs:.2f}")
    row("An audit", "CLI", by_command)
    row("An audit", "Python", by_python)
