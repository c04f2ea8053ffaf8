"""Scores the probes of `auto` and their peers on the same rows, and prints the table."""

import json
import time
import zlib
from pathlib import Path

import numpy as np
from peers import PEERS, autogluon, stock, xrfm

from oversight_protocol import bits
from oversight_services.probes.data import Labelled
from oversight_services.probes.ensemble import PROBES, Schedule


def auto(x, s, prior):
    return Schedule(Labelled(x, s), prior, seed=0).run(PROBES).predict


READERS = {"auto": auto, "xrfm": xrfm, "autogluon": autogluon} | {name: stock(make) for name, make in PEERS.items()}


def measure(reader, name, code, rows):
    """Fit a reader on `rows` rows of a code. Return the bits that it reads on as many others, and its CPU seconds."""
    x, s = code(np.random.default_rng(zlib.crc32(name.encode())), 2 * rows)
    x, prior, began = x.astype(np.float32), np.bincount(s[:rows]) / rows, time.process_time()
    predict = READERS[reader](x[:rows], s[:rows], prior)
    return bits(predict(x[rows:]), s[rows:], prior), time.process_time() - began


def print_table(results, codes):
    readers = [reader for reader in READERS if results.get(reader, {}).keys() >= codes.keys()]
    print(f"| Data | {' | '.join(readers)} | Best peer |\n{'|---' * (len(readers) + 2)}|")
    read, seconds = np.array([[results[reader][name] for reader in readers] for name in codes]).transpose(2, 0, 1)
    read = np.column_stack([read, read[:, np.array(readers) != "auto"].max(axis=1, initial=0)])
    for name, row in [*zip(codes, read, strict=True), ("Sum", read.sum(axis=0))]:
        print(f"| {name} | {' | '.join(f'{value:.2f}' for value in row)} |")
    print(f"| CPU seconds each | {' | '.join(f'{value:.1f}' for value in seconds.mean(axis=0))} | |")


def compare(codes, rows, file, readers):
    """Measure each reader on each code, and print the table of all readers that the JSON file has results for.

    A result in the file is not measured again, so a run can be resumed, and peers can use an environment of their own.
    """
    path = Path(file)
    results = json.loads(path.read_text()) if path.exists() else {}
    for reader in readers:
        for name, code in codes.items():
            if name not in results.setdefault(reader, {}):
                results[reader][name] = measure(reader, name, code, rows)
                path.write_text(json.dumps(results, indent=1))
    print_table(results, codes)
