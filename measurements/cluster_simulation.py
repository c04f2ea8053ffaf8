"""Simulates a hosted leaderboard on a large Dask cluster, and prints how much of the workers' time goes to matches.

    python measurements/cluster_simulation.py [SUITE [ENTRIES [WORKERS]]]

Every entrant sends one overseer at once, each as a different image. The runner's own `FairQueue` and `Placement` make
the decisions, on a simulated clock. The baseline gives a job to any free worker, and sends it every file from the
runner. docs/clusters.md says where the costs below come from.
"""

import heapq
import random
import sys
from collections import defaultdict
from itertools import count

from oversight_benchmark.execution.placement import CLIENT, Needs, Placement
from oversight_benchmark.execution.suite import find_suite, read_suite
from oversight_benchmark.hosting.scheduler.queue import GUESSED_SECONDS, FairQueue, Workflow
from oversight_benchmark.hosting.scheduler.runner import TURN_SECONDS

#: What a gigabit link carries: the runner's one link to the cluster, and each worker's own.
BYTES_PER_SECOND = 117e6
IMAGE_BYTES, TRANSCRIPT_BYTES = 166e6, 2.8e6
LOAD_SECONDS, SMOKE_SECONDS, JOB_SECONDS = 11.3, 4.0, 1.8
#: The runner and the scheduler are single processes. Each spends this long on a job, or on a copy of a file.
RUNNER_SECONDS, SCHEDULER_SECONDS, COPY_SECONDS = 0.010, 0.0043, 0.002


class Entry(Workflow):
    """An overseer's jobs. Each is what it needs, and the seconds that it plays."""

    def __init__(self, name, suite, dice):
        super().__init__(0)
        self.entrant, self.image, self.stage = name, name, "smoke match"
        self._suite, self._dice = suite, dice
        self.matches_left = len(suite.tasks) * len(suite.agents) * suite.seeds
        self._speed = dice.lognormvariate(-0.125, 0.5)  # entries differ, about a mean of 1

    def batches(self):
        yield [Job(Needs(True, self.image), 0)]
        yield [Job(Needs(True, self.image), SMOKE_SECONDS * self._speed)]
        for seed in range(self._suite.seeds):
            self.stage = "later seeds" if seed else "first seed"
            by_task = [self._dice.sample(each, len(each)) for each in plays(self._suite, seed)]
            self.expect(sum(map(len, by_task)) * (self._suite.seeds - seed))
            seconds = JOB_SECONDS * self._speed
            rows = zip(*by_task, strict=True)
            yield [Job(Needs(True, self.image, row), seconds * self._dice.uniform(0.8, 1.2)) for row in rows]


class Job:
    """Stands in for a `WorkItem` and for its job."""

    kind = "exam"

    def __init__(self, needs, seconds):
        self.job, self.matches = self if needs.plays else None, needs.plays
        self.needs, self.seconds, self.guessed_seconds = needs, seconds, GUESSED_SECONDS * max(1, len(needs.plays))


def plays(suite, seed):
    """Return the keys of one seed's plays, with a list for each task."""
    return [[f"play {seed} {task} {agent}" for agent in suite.agents] for task in suite.tasks]


class Simulation:
    """Each job is a generator that yields the seconds for which it waits."""

    def __init__(self, suite, entries, workers, near):
        self.workers, self.near, self.dice = workers, near, random.Random(0)
        self.queue, self.placement = FairQueue(), Placement()
        self.placement.set_workers({str(number): True for number in range(workers)})
        self.now, self.events, self.order, self.running = 0.0, [], count(), 0
        self.files, self.free_at = defaultdict(set), defaultdict(float)
        self.playing = self.sent = self.loads = 0
        for number in range(entries):
            self.queue.add(Entry(f"entry {number}", suite, self.dice))
        for play in (play for seed in range(suite.seeds) for each in plays(suite, seed) for play in each if near):
            self.files[worker := str(self.dice.randrange(workers))].add(play)  # where the panel played it
            self.placement.record(worker, [play])

    def run(self):
        self.events.append((0.0, next(self.order), self.turns()))
        while self.events:
            self.now, _, job = heapq.heappop(self.events)
            if (seconds := next(job, None)) is None:
                self.start_jobs()
            else:
                heapq.heappush(self.events, (self.now + seconds, next(self.order), job))

    def turns(self):
        """The runner looks for work whenever a job ends, and at least this often."""
        while self.queue.workflows:
            self.start_jobs()
            yield TURN_SECONDS

    def start_jobs(self):
        """This is the runner's loop."""
        while self.running < self.workers:
            in_turn = self.queue.in_turn_near(self.workers, self.placement.is_near)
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
        entry.succeeded(job, self.now - began)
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


def main(name="v1", entries=1000, workers=100):
    suite, entries, workers = read_suite(find_suite(name)), int(entries), int(workers)
    print("| Placement | Entries | Playing | Time | Loads of each image | Sent by the runner |\n" + "|---" * 6 + "|")
    for placement, near, size in ("near its files", True, entries), ("anywhere", False, min(entries, 50)):
        (done := Simulation(suite, size, workers, near)).run()
        cells = f"{done.playing / workers / done.now:.0%}", f"{done.now / 60:.0f} min", f"{done.loads / size:.1f}"
        print(f"| {placement} | {size:,} | {' | '.join(cells)} | {done.sent / 1e9:,.0f} GB |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
