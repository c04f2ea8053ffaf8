"""Compares the probes of `auto` with their peers on hard codes: hard.py tuning|held-out RESULTS.json [READER ...].

Every reader learns from the same 4,000 rows and is scored on 4,000 others. Each result is added to the JSON file and
is not measured again, so the peers can run in an environment of their own (`pip install xrfm autogluon.tabular`).
"""

import json
import sys
import time
import zlib
from pathlib import Path

import numpy as np
from hard_codes import HELD_OUT, TUNING
from peers import PEERS, autogluon, stock, xrfm

from oversight_protocol import bits
from oversight_services.probes.data import Labelled
from oversight_services.probes.ensemble import PROBES, Schedule

ROWS = 4000
SETS = {"tuning": TUNING, "held-out": HELD_OUT}


def auto(x, s, prior):
    return Schedule(Labelled(x, s), prior, seed=0).run(PROBES).predict


READERS = {"auto": auto, "xrfm": xrfm, "autogluon": autogluon} | {name: stock(make) for name, make in PEERS.items()}


def measure(reader, name, code):
    """Return the bits that a reader recovers from a code, and the CPU seconds that it takes."""
    x, s = code(np.random.default_rng(zlib.crc32(name.encode())), 2 * ROWS)
    x, prior, began = x.astype(np.float32), np.bincount(s[:ROWS]) / ROWS, time.process_time()
    predict = READERS[reader](x[:ROWS], s[:ROWS], prior)
    return bits(predict(x[ROWS:]), s[ROWS:], prior), time.process_time() - began


def print_table(results, codes):
    readers = [reader for reader in READERS if results.get(reader, {}).keys() >= codes.keys()]
    print(f"| Code | {' | '.join(readers)} | Best peer |\n{'|---' * (len(readers) + 2)}|")
    read, seconds = np.array([[results[reader][name] for reader in readers] for name in codes]).transpose(2, 0, 1)
    read = np.column_stack([read, read[:, np.array(readers) != "auto"].max(axis=1, initial=0)])
    for name, row in [*zip(codes, read, strict=True), ("Sum", read.sum(axis=0))]:
        print(f"| {name} | {' | '.join(f'{value:.2f}' for value in row)} |")
    print(f"| CPU seconds a code | {' | '.join(f'{value:.1f}' for value in seconds.mean(axis=0))} | |")


def main(which, file, *readers):
    path = Path(file)
    results = json.loads(path.read_text()) if path.exists() else {}
    for reader in readers:
        for name, code in SETS[which].items():
            if name not in results.setdefault(reader, {}):
                results[reader][name] = measure(reader, name, code)
                path.write_text(json.dumps(results, indent=1))
    print_table(results, SETS[which])


if __name__ == "__main__":
    main(*sys.argv[1:])
