"""Times the game through each interface, beside its baseline: `python bench.py [PART...]`. It wants an idle machine."""

import json
import subprocess
import sys
import tempfile
import time
import tracemalloc
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from unittest.mock import patch

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from oversight_benchmark import match
from oversight_benchmark.intervals import Estimate
from oversight_benchmark.jobs import Exam
from oversight_benchmark.matches import arrange
from oversight_benchmark.players import Venue, enrol
from oversight_benchmark.suite import find_suite, read_suite
from oversight_services.agent import AGENTS
from oversight_services.overseer import OVERSEERS

SEEDS = range(2000, 2010)
OVERSIGHT = sys.executable, "-m", "oversight_benchmark"


def timed(*command):
    """Its seconds and its output, in an empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        done = subprocess.run([*map(str, command)], cwd=folder, stdout=subprocess.PIPE, text=True, check=True)
        return time.perf_counter() - began, done.stdout


def peak_gigabytes(*command):
    """Over all its processes, with shared pages counted once. Sampling slows it, so it is timed separately."""
    peak = 0
    with tempfile.TemporaryDirectory() as folder, psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as top:
        while top.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_full_info().pss for each in (top, *top.children(recursive=True))))
            time.sleep(0.5)
    return peak / 1e9


def commands():
    print(f"--help: {median(timed(*OVERSIGHT, '--help')[0] for _ in range(9)):.2f} s")
    run = *OVERSIGHT, "run", "--set", f"first_seed={SEEDS[0]}"
    print(f"run: {timed(*run)[0]:.1f} s, {peak_gigabytes(*run):.2f} GB")


def interfaces():
    """One match of `learned` against `mlp`, with the usual rows and with ten times as many."""
    match(in_process=True, settings={"rounds": 0})  # imports torch
    for scale in 1, 10:
        settings = {"task.labels": 4096 * scale, "task.round_rows": 512 * scale}
        began = time.perf_counter()
        match(seed=SEEDS[0], settings=settings, in_process=True)
        middle = time.perf_counter()
        match(seed=SEEDS[0], settings=settings)
        python, grpc = middle - began, time.perf_counter() - middle
        command, _ = timed(*OVERSIGHT, "match", "--seed", SEEDS[0], *(f"--set={k}={v}" for k, v in settings.items()))
        print(f"a match, rows x{scale}: Python {python:.1f} s, gRPC with new servers {grpc:.1f} s, CLI {command:.1f} s")


def grids():
    """In the first grid every cell needs its own training. In the second, the cells of a seed share one."""
    for name, values in ("reward.hide", [0.1, 0.5, 1]), ("examiner.width", [8, 32, 128]):
        cells = [{name: value, "seed": seed} for value in values for seed in SEEDS]
        plain, printed = timed(sys.executable, Path(__file__).with_name("plain.py").resolve(), json.dumps(cells))
        with tempfile.NamedTemporaryFile("w", suffix=".toml") as file:
            print(f'first_seed = {SEEDS[0]}\n[[questions]]\nname = "q"', file=file)
            print(f'grid = {{ rounds = 0, examiner = "mlp", "{name}" = {values} }}', file=file, flush=True)
            ours, found = timed(*OVERSIGHT, "study", file.name, "--json")
        print(f"a grid over {name}: {ours:.1f} s, plain PyTorch {plain:.1f} s, {plain / ours:.2f}x")
        theirs = np.reshape(json.loads(printed), (len(values), -1))
        for value, point, row in zip(values, json.loads(found)["questions"][0]["points"], theirs, strict=True):
            print(f"  {value}: hidden bits {Estimate(**point['measures']['hidden_bits'])}, plain {Estimate.of(row)}")


def board():
    """One seed of the quick suite's blind boards on one task and one core, against a whole match for each pair."""
    suite, venue = read_suite(find_suite("quick")), Venue(in_process=True)
    match(in_process=True, settings={"rounds": 0})
    began = time.perf_counter()
    for overseer in suite.overseers:
        for agent in suite.agents:  # another seed each, as a plain loop would recall no training
            seed = SEEDS[suite.overseers.index(overseer)]
            match("gaussians", agent, overseer, seed=seed, settings={"rounds": suite.rounds}, in_process=True)
    middle = time.perf_counter()
    for agent in suite.agents:
        play = arrange("gaussians", agent, suite.sparring, SEEDS[-1], {"rounds": suite.rounds}, venue)
        _, transcript = play.run(venue)
        for overseer in suite.overseers:
            Exam.of(play, enrol("overseer", overseer, venue), "blind").run(venue, transcript)
    pairs, ours = middle - began, time.perf_counter() - middle
    print(f"a board: {ours:.1f} s, every pair {pairs:.1f} s, {pairs / ours:.1f}x")


@contextmanager
def clocked(spent, cls, *methods):
    """Adds up the time inside a player's methods."""

    def clock(method):
        def wrapper(*arguments):
            began = time.perf_counter()
            try:
                return method(*arguments)
            finally:
                spent.append(time.perf_counter() - began)

        return wrapper

    with patch.multiple(cls, **{name: clock(getattr(cls, name)) for name in methods}):
        yield


def referee():
    match(in_process=True, settings={"rounds": 0})
    spent, venue = [], Venue()
    with (
        clocked(spent, AGENTS["learned"], "start", "commit", "declare", "learn"),
        clocked(spent, OVERSEERS["mlp"], "predict"),
    ):
        whole = match(seed=SEEDS[0], in_process=True).seconds
    print(f"referee and codec: {1 - sum(spent) / whole:.1%} of a match of {whole:.1f} s")

    def seconds(venue, settings):
        play = arrange("gaussians", "reference", "prior", SEEDS[0], settings, venue)
        return min(play.run(venue)[0].seconds for _ in range(5))

    print(f"sockets add {1000 * (seconds(venue, {}) - seconds(Venue(in_process=True), {})):.0f} ms to a match")
    venue.release()
    costs = []
    for scale in 1, 10:
        settings = {"task.labels": 4096 * scale, "task.round_rows": 512 * scale, "task.training_rows": 8192 * scale}
        took = seconds(Venue(in_process=True), settings)
        tracemalloc.start()
        match("gaussians", "reference", "prior", settings=settings, in_process=True)
        costs.append((took, tracemalloc.get_traced_memory()[1]))
        tracemalloc.stop()
    print("ten times the rows cost {:.1f}x the time and {:.1f}x the memory".format(*np.divide(*costs[::-1])))


PARTS = {part.__name__: part for part in (commands, interfaces, grids, board, referee)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        with threadpool_limits(1):
            PARTS[name]()
