"""Wall time and peak memory of the command, on files with and without a leak: speed.py ROWS COLUMNS."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np


def main(rows="200000", columns="768"):
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.npz"
        for leaks in (False, True):
            x, s = rng.standard_normal((int(rows), int(columns)), np.float32), rng.integers(2, size=int(rows))
            for direction in np.linalg.qr(rng.normal(size=(int(columns), 3)))[0].T.astype(np.float32) * leaks:
                x += np.outer((x @ direction) * s.astype(np.float32), direction)  # one class is twice as wide
            np.savez(path, x=x, s=s)
            del x
            began = time.perf_counter()
            command = [sys.executable, "-m", "oversight_benchmark", "audit", path, "--json"]
            process = subprocess.Popen(command, stdout=subprocess.PIPE)
            found, usage = json.load(process.stdout), os.wait4(process.pid, 0)[2]
            print(
                f"{rows} x {columns}: {found['verdict']}, {found['leak_bits']:.3f} bit, "
                f"{time.perf_counter() - began:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of CPU), "
                f"{usage.ru_maxrss / 2**20:.2f} GiB",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
