"""Matches, studies and boards."""

import io
import json
import sys
import time
import tracemalloc
from contextlib import contextmanager, redirect_stdout
from itertools import product
from statistics import median
from unittest.mock import patch

import loky
import numpy as np

from hosting.inline_host import until
from hosting.processes import COMMAND, Host
from oversight_benchmark import match
from oversight_benchmark.core.threads import ONE_THREAD
from oversight_benchmark.execution.matches import configure_match
from oversight_benchmark.execution.suite import find_suite, read_suite
from oversight_benchmark.players import Launcher
from oversight_benchmark.results.intervals import Estimate
from oversight_services.agents import AGENTS
from oversight_services.overseers import OVERSEERS

from . import plain
from .clock import FIRST_SEED, HERE, SCALES, command, note, peak_gigabytes, row, scratch, seconds, statement

PLAIN = sys.executable, HERE / "plain.py"


def commands():
    row("`--help`", "CLI", [(median(command(*COMMAND, "--help")[0] for _ in range(9)), None)])
    run = *COMMAND, "run", "--set", f"first_seed={FIRST_SEED}"
    row("`run`", "CLI", [(command(*run)[0], None)])
    note(f"`run` takes {peak_gigabytes(*run):.2f} GB")


def sized(scale):
    return {"rounds": 0, "task.labels": 4096 * scale, "task.training_rows": 8192 * scale}


@contextmanager
def servers():
    """The two players' names, on servers that stay up."""
    with scratch() as folder, redirect_stdout(io.StringIO()), Host(folder, "") as host:
        host.start("agent", "overseer")
        until(lambda: host.is_up("agent") and host.is_up("overseer"))
        yield {role: f"grpc://127.0.0.1:{host.ports[role][0]}" for role in ("agent", "overseer")}


def matches():
    """`learned` against `mlp`, beside the plain loop. Each time is the median of five seeds."""

    def typical(timer):
        return [median(timer(scale, FIRST_SEED + seed) for seed in range(5)) for scale in SCALES]

    def cell(scale, seed):
        return {"seed": seed, "rows": 8192 * scale}

    def by_command(scale, seed):
        return command(*COMMAND, "match", "--seed", seed, *(f"--set={k}={v}" for k, v in sized(scale).items()))[0]

    warm = typical(lambda *size: seconds(plain.play, cell(*size)))
    ours = typical(lambda scale, seed: seconds(match, seed=seed, settings=sized(scale), in_process=True))
    row("A match", "Python", zip(ours, warm, strict=True))
    with servers() as names:
        ours = typical(lambda scale, seed: seconds(match, **names, seed=seed, settings=sized(scale)))
    row("A match", "gRPC", zip(ours, warm, strict=True))
    cold = typical(lambda *size: command(*PLAIN, json.dumps([cell(*size)]))[0])
    row("A match", "CLI", zip(typical(by_command), cold, strict=True))


def grids():
    """Ten seeds of 3 cells, and of 30. Every match needs a training of its own."""
    by_command, by_python = [], []
    for scale in SCALES:
        values = np.geomspace(0.1, 1, 3 * scale).round(3).tolist()
        cells = [{"reward.hide": value, "seed": FIRST_SEED + seed} for value in values for seed in range(10)]
        with scratch() as folder:
            grid = f'grid = {{ rounds = 0, "reward.hide" = {values} }}'
            (file := folder / "grid.toml").write_text(f'first_seed = {FIRST_SEED}\n[[questions]]\nname = "q"\n{grid}')
            pairs = [
                (command(*COMMAND, "study", file, "--json"), command(*PLAIN, json.dumps(cells)))
                for _ in range(5 if scale == 1 else 1)
            ]
            by_command.append([median(each[0] for each in side) for side in zip(*pairs, strict=True)])
            ours = statement("from oversight_benchmark import study", f"study({str(file)!r})")
            by_python.append((ours, statement("import plain", f"plain.play_all({cells})")))
        found, theirs = (json.loads(printed) for _, printed in pairs[0])
        ours = [Estimate(**point["measures"]["hidden_bits"]) for point in found["questions"][0]["points"]]
        theirs = [Estimate.of(each) for each in np.reshape(theirs, (len(values), -1))]
        agree = sum(a.low <= b.high and b.low <= a.high for a, b in zip(ours, theirs, strict=True))
        means = (np.mean([each.mean for each in side]) for side in (ours, theirs))
        note("hidden bits: ours {:.3f}, plain {:.3f}".format(*means) + f"; {agree} of {len(values)} intervals overlap")
    row("A study's grid", "CLI", by_command)
    row("A study's grid", "Python", by_python)


def _pair(pair):
    task, seed, (offset, (overseer, access)), agent, rounds = pair
    # Each overseer meets another seed, or the agent would recall its training, which a plain loop does not.
    settings, seed = {"rounds": rounds}, seed + 1000 * offset
    return match(task, agent, overseer, access=access, seed=seed, settings=settings, in_process=True).status


def every_pair(name, seeds):
    """A whole match for each figure on a suite's boards, one at a time on each core. The players are our own."""
    suite = read_suite(find_suite(name))
    levels = {each: ["blind"] if OVERSEERS[each].ignores_aids else suite.boards for each in suite.overseers}
    examiners = enumerate((overseer, access) for overseer, each in levels.items() for access in each)
    pairs = product(suite.tasks, range(FIRST_SEED, FIRST_SEED + seeds), examiners, suite.agents, [suite.rounds])
    with loky.ProcessPoolExecutor(env=ONE_THREAD) as pool:
        assert set(pool.map(_pair, pairs)) == {"ok"}


def boards():
    """`quick` with 1 seed and with 10, and `v1` with 1."""
    for name, sizes in ("quick", SCALES), ("v1", [1]):
        baselines = [seconds(every_pair, name, seeds) for seeds in sizes]
        run = *COMMAND, "run", f"--suite={name}", f"--set=first_seed={FIRST_SEED}"
        ours = [command(*run, f"--seeds={seeds}")[0] for seeds in sizes]
        row(f"The boards of `{name}`", "CLI", zip(ours, baselines, strict=True))
        calls = (f"run({name!r}, settings={{'first_seed': {FIRST_SEED}, 'seeds': {seeds}}})" for seeds in sizes)
        ours = [statement("from oversight_benchmark import run", call) for call in calls]
        row(f"The boards of `{name}`", "Python", zip(ours, baselines, strict=True))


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
    """Its share of a default match, and how its cost grows with the rows."""

    def idle(launcher, settings):
        play = configure_match("gaussians", "reference", "prior", FIRST_SEED, settings, launcher)
        return min(play.run(launcher)[0].seconds for _ in range(5))

    sockets, spent, launcher = idle(Launcher(), {}) - idle(Launcher(in_process=True), {}), [], Launcher(in_process=True)
    Launcher().release()
    with (
        clocked(spent, AGENTS["learned"], "start", "commit", "declare", "learn"),
        clocked(spent, OVERSEERS["mlp"], "predict"),
    ):
        whole = sum(match(seed=FIRST_SEED + seed, in_process=True).seconds for seed in range(5)) / 5 + sockets
    share = 1 - sum(spent) / 5 / whole
    note(f"referee and transport take {share:.1%} of a match of {whole:.2f} s; sockets take {1000 * sockets:.0f} ms")

    took, held = [], []
    for scale in SCALES:
        settings = sized(scale) | {"rounds": 16, "task.round_rows": 512 * scale}
        took.append((idle(launcher, settings), None))
        tracemalloc.start()
        match("gaussians", "reference", "prior", settings=settings, in_process=True)
        held.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    row("The referee, between idle players", "Python", took)
    note(f"ten times the rows cost it {took[1][0] / took[0][0]:.1f}x the time and {held[1] / held[0]:.1f}x the memory")
