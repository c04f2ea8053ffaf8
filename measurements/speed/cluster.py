"""Dask workers that are reached over TLS: two beside one, what a job costs to hand out, and a hundred at once."""

import os
import subprocess
import sys
import time

import numpy as np
import psutil

from cluster.machines import Machines, certificate, holding
from oversight_benchmark import run
from oversight_benchmark.execution.pool import Pool

from .clock import FIRST_SEED, SCALES, note, row, scratch

#: One task of v1, with all its players.
SUITE = {"tasks": "gaussians", "first_seed": FIRST_SEED}
#: Two cores cannot hold a hundred processes that play, so these workers share one process and their jobs sleep.
WORKERS = """
import asyncio, sys, distributed

async def main(address, count):
    options = {"nthreads": 1, "memory_limit": 0, "dashboard": False, "host": "127.0.0.1"}
    workers = await asyncio.gather(*(distributed.Worker(address, **options) for _ in range(int(count))))
    await workers[0].finished()

asyncio.run(main(*sys.argv[1:]))
"""
#: Each worker would otherwise watch the process that they share.
UNWATCHED = {
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s",
    "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__INTERVAL": "1h",
}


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


def hundred(workers=100, jobs=1500, seconds=1.8):
    """Print the share of the time that many workers spend in jobs, from the first submission to the last answer."""
    with scratch() as folder, Machines(folder, certificate(folder / "key.pem")) as machines, holding(machines.tls):
        machines.scheduler()
        words, environment = [sys.executable, "-c", WORKERS, machines.address, str(workers)], os.environ | machines.tls
        machines.running["workers"] = subprocess.Popen(words, env=environment | UNWATCHED, stderr=subprocess.DEVNULL)
        with Pool(scheduler=machines.address) as pool:
            while pool.workers < workers:
                pool.submit(time.sleep, 0.5).result()
            before, began = cpu_seconds(machines), time.perf_counter()
            assert not any(outage for _, outage in pool.drain(range(jobs), lambda _: pool.submit(time.sleep, seconds)))
            busy = jobs * seconds / workers / (time.perf_counter() - began)
            ours, scheduler = 1000 * (cpu_seconds(machines) - before) / jobs
    note(f"{workers} workers are {busy:.0%} busy with jobs of {seconds} s")
    note(f"for each job, the command takes {ours:.1f} ms of CPU time and the scheduler {scheduler:.1f} ms")
