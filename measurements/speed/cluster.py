"""Two Dask workers, each held to one core and reached over TLS, beside one such worker."""

import os
import time

import numpy as np
import psutil

from cluster.machines import Machines, certificate, holding
from oversight_benchmark import run

from .clock import FIRST_SEED, SCALES, note, row, scratch

#: One task of v1, with all its players.
SUITE = {"tasks": "gaussians", "first_seed": FIRST_SEED}


def played(seeds, settings=SUITE, **where):
    """The seconds from the first job to the last, and the boards."""
    moments, settings = [], settings | {"seeds": seeds}
    with scratch() as home:
        boards = run("v1", settings=settings, home=home, progress=lambda *_: moments.append(time.time()), **where)
    return moments[-1] - moments[0], boards


def cpu_seconds(machines):
    return np.array([time.process_time(), sum(psutil.Process(machines.running["scheduler"].pid).cpu_times()[:2])])


def cluster():
    found = []
    with scratch() as folder, Machines(folder, certificate(folder / "key.pem")) as machines, holding(machines.tls):
        machines.scheduler()
        for core in sorted(os.sched_getaffinity(0))[:2]:
            machines.worker(name := f"core {core}")
            os.sched_setaffinity(machines.running[name].pid, {core})
            time.sleep(3)
            played(1, SUITE | {"first_seed": 0}, scheduler=machines.address)  # loads the players' libraries
            before = cpu_seconds(machines)
            found.append([played(seeds, scheduler=machines.address) for seeds in SCALES])
            ours, scheduler = (cpu_seconds(machines) - before) / (len(found) * sum(each for each, _ in found[-1]))
        note(f"for each busy worker, the command takes {ours:.1%} of a core and the scheduler {scheduler:.1%}")
    (one, two), local = found, [played(seeds, workers=2) for seeds in SCALES]
    assert [boards for _, boards in one] == [boards for _, boards in two] == [boards for _, boards in local]
    row("A board on two workers, beside one", "Dask", [(a[0], b[0]) for a, b in zip(two, one, strict=True)])
    row("The same, beside the local pool", "Dask", [(a[0], b[0]) for a, b in zip(two, local, strict=True)])


def dispatch():
    """Print the costs that `cluster_simulation.py` takes: the CPU time that one small job asks of each process."""
    tiny = {"tasks": "gaussians:labels=64,training_rows=64", "agents": "identity", "overseers": "prior", "rounds": 0}
    with scratch() as folder, Machines(folder, certificate(folder / "key.pem")) as machines, holding(machines.tls):
        machines.scheduler()
        for name in "one", "two":
            machines.worker(name)
        costs = []
        for seeds in 10, 10, 160:  # the first loads the libraries, and the second shows what a run itself costs
            before = cpu_seconds(machines)
            played(seeds, tiny | {"sparring": "prior"}, scheduler=machines.address)
            costs.append(cpu_seconds(machines) - before)
    ours, scheduler = 1000 * (costs[2] - costs[1]) / (2 * 150)  # a seed has a play and its exams
    note(f"for each job, the command takes {ours:.1f} ms of CPU time and the scheduler {scheduler:.1f} ms")
