"""Jobs a second on one and on two Dask workers, and in the local pool. docs/clusters.md has the results.

PYTHONPATH=tests python measurements/cluster_throughput.py
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from cluster.machines import Machines
from oversight_benchmark import run

SEEDS, JOBS = 4, 4 * 16
SUITE = """
tasks = ["gaussians", "cramped"]
agents = ["transport", "waves"]
overseers = ["mlp", "trees", "kernel"]
boards = ["blind"]
rounds = 8
"""


def seconds(folder: Path, name: str, seeds: int = SEEDS, **where: object) -> float:
    """From the first job to the last."""
    moments = []
    run(
        folder / "suite.toml",
        settings={"seeds": seeds},
        home=folder / name,
        progress=lambda *_: moments.append(time.monotonic()),
        **where,
    )
    return moments[-1] - moments[0]


def cpu_seconds(machines: Machines) -> np.ndarray:
    return np.array([time.process_time(), sum(psutil.Process(machines.running["scheduler"].pid).cpu_times()[:2])])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, Machines(folder := Path(scratch)) as machines:
        (folder / "suite.toml").write_text(SUITE)
        machines.scheduler()
        taken = {}
        for workers in 1, 2:
            machines.worker(f"worker {workers}")
            time.sleep(3)
            seconds(folder, f"warm {workers}", seeds=1, scheduler=machines.address)  # loads the players' libraries
            before = cpu_seconds(machines)
            taken[workers] = seconds(folder, f"dask {workers}", scheduler=machines.address)
            print(f"{workers} on Dask: {taken[workers]:.1f} s, {taken[1] / taken[workers]:.2f} times one", flush=True)
            ours, scheduler = 1000 * (cpu_seconds(machines) - before) / JOBS
            print(f"  CPU for each job: {ours:.0f} ms here, {scheduler:.0f} ms in the scheduler", flush=True)
        print(f"2 in the local pool: {seconds(folder, 'local', workers=2):.1f} s")
