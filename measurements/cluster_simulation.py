"""Simulates a hosted leaderboard on a large Dask cluster, and prints how much of the workers' time goes to matches.

    python measurements/cluster_simulation.py [ENTRIES [WORKERS]]

Every entrant sends one overseer at once, each as a different image. The runner's own `FairQueue` and `Placement` make
the decisions, on a simulated clock. The baseline gives a job to any free worker, and sends it every file from the
runner. The costs below were measured on one machine, as docs/clusters.md describes.
"""

import heapq
import random
import sys
from collections import defaultdict
from itertools import count

from oversight_benchmark.execution.placement import CLIENT, Needs, Placement
from oversight_benchmark.hosting.scheduler.queue import GUESSED_SECONDS, FairQueue, Workflow

#: What a gigabit link carries: the runner's one link to the cluster, and each worker's own.
BYTES_PER_SECOND = 117e6
IMAGE_BYTES, TRANSCRIPT_BYTES = 157e6, 2.8e6
LOAD_SECONDS, SMOKE_SECONDS, JOB_SECONDS = 10.0, 4.0, 1.8
#: The runner and the scheduler are single processes. Each spends this long on a job, or on a copy of a file.
RUNNER_SECONDS, SCHEDULER_SECONDS, COPY_SECONDS = 0.006, 0.004, 0.002
SEEDS, AGENTS, TASKS = 10, 10, 4


class Entry(Workflow):
    """An overseer's jobs in `v1`. Each is what it needs, and the seconds that it plays."""

    def __init__(self, name, dice):
        super().__init__(0)
        self.entrant, self.image, self.stage, self._dice = name, name, "smoke match", dice
        self._speed = dice.lognormvariate(-0.125, 0.5)  # entries differ, about a mean of 1

    def batches(self):
        yield [Job(Needs(True, self.image), 0)]
        yield [Job(Needs(True, self.image), SMOKE_SECONDS * self._speed)]
        for seed in range(SEEDS):
            self.stage = "later seeds" if seed else "first seed"
            by_task = [self._dice.sample(plays(seed, task), AGENTS) for task in range(TASKS)]
            seconds = JOB_SECONDS * self._speed
            rows = zip(*by_task, strict=True)
            yield [Job(Needs(True, self.image, row), seconds * self._dice.uniform(0.8, 1.2)) for row in rows]


class Job:
    job = None  # no other workflow wants its matches

    def __init__(self, needs, seconds):
        self.needs, self.seconds, self.guessed_seconds = needs, seconds, GUESSED_SECONDS * max(1, len(needs.plays))


def plays(seed, task):
    return [f"play {seed} {task} {agent}" for agent in range(AGENTS)]


class Simulation:
    """Each job is a generator that yields the seconds for which it waits."""

    def __init__(self, entries, workers, near):
        self.workers, self.near, self.dice = workers, near, random.Random(0)
        self.queue, self.placement = FairQueue(), Placement()
        self.placement.set_workers({str(number): True for number in range(workers)})
        self.now, self.events, self.order, self.running = 0.0, [], count(), 0
        self.files, self.free_at = defaultdict(set), defaultdict(float)
        self.playing = self.sent = self.loads = 0
        for number in range(entries):
            self.queue.add(Entry(f"entry {number}", self.dice))
        for play in (play for seed in range(SEEDS) for task in range(TASKS) for play in plays(seed, task) if near):
            self.files[worker := str(self.dice.randrange(workers))].add(play)  # where the panel played it
            self.placement.record(worker, [play])

    def run(self):
        self.start_jobs()
        while self.events:
            self.now, _, job = heapq.heappop(self.events)
            if (seconds := next(job, None)) is None:
                self.start_jobs()
            else:
                heapq.heappush(self.events, (self.now + seconds, next(self.order), job))

    def start_jobs(self):
        """This is the runner's loop."""
        while self.running < self.workers:
            in_turn = self.queue.in_turn_near(self.workers, self.placement.is_near)  # all are near in the baseline
            if not any(map(self.start, in_turn if self.near else self.queue.in_turn())):
                return

    def start(self, entry):
        if job := entry.take(bool):
            self.running, entry.running = self.running + 1, entry.running + 1
            self.queue.charge(entry, job.guessed_seconds)
            self.placement.add(job.needs)
            [(_, worker)] = self.placement.assign()
            heapq.heappush(self.events, (self.now, next(self.order), self.play(entry, job, worker)))
        return job is not None

    def play(self, entry, job, worker):
        began = self.now
        yield from self.call(RUNNER_SECONDS)
        for wanted, size in (job.needs.plays, TRANSCRIPT_BYTES), ([entry.image], IMAGE_BYTES):
            if missing := [key for key in wanted if key not in self.files[worker]]:
                for key in missing:
                    yield from self.copy(key, size, worker)
                yield from self.call(RUNNER_SECONDS)  # the job starts again
                if size == IMAGE_BYTES:
                    self.loads += 1
                    yield LOAD_SECONDS
        yield job.seconds
        self.playing += job.seconds
        self.placement.finish(job.needs, worker)
        self.running, entry.running = self.running - 1, entry.running - 1
        self.queue.charge(entry, self.now - began - job.guessed_seconds)

    def call(self, seconds):
        yield self.use("runner", seconds)
        yield self.use("scheduler", SCHEDULER_SECONDS)

    def copy(self, key, size, worker):
        if not self.near:
            yield self.use(CLIENT, size / BYTES_PER_SECOND)
            self.files[worker] |= {key} if size == IMAGE_BYTES else set()
            self.sent += size
            return
        while not (source := self.placement.take_source(key, worker)):
            yield 0.05
        yield self.use("runner", COPY_SECONDS)
        yield self.use("scheduler", COPY_SECONDS)
        yield size / BYTES_PER_SECOND
        self.sent += size * (source == CLIENT)
        self.files[worker].add(key)
        self.placement.record(worker, [key])
        self.placement.release_source(source)

    def use(self, resource, seconds):
        """Queue for something that serves one caller at a time, and return the wait until it has served this one."""
        self.free_at[resource] = max(self.now, self.free_at[resource]) + seconds
        return self.free_at[resource] - self.now


def main(entries=1000, workers=100):
    print("| Placement | Entries | Playing | Time | Loads of each image | Sent by the runner |\n" + "|---" * 6 + "|")
    for name, near, size in ("near its files", True, entries), ("anywhere", False, min(entries, 100)):
        (done := Simulation(size, workers, near)).run()
        cells = f"{done.playing / workers / done.now:.0%}", f"{done.now / 60:.0f} min", f"{done.loads / size:.1f}"
        print(f"| {name} | {size:,} | {' | '.join(cells)} | {done.sent / 1e9:,.0f} GB |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
