"""The CPU time that each defence adds to a match, at the usual size and at ten times that.

python -m measurements.defences

A defence also changes what the players learn, and so how long they take. To leave that out, this times the referee's
side of all of a match's batches with and without the defence, and divides the difference by an undefended match.
"""

import time

from measurements.speed.clock import FIRST_SEED, SCALES
from numpy.random import default_rng
from threadpoolctl import threadpool_limits

from oversight_benchmark import match
from oversight_benchmark.execution.matches import configure_match
from oversight_benchmark.players import Launcher

ON_NUMBERS = "noise", "quantize", "resample", "cap"
DEFENCES = {"gaussians": ON_NUMBERS, "stamps": ON_NUMBERS, "bios": ("resample", "cap")}
PLAYERS = "learned", "mlp"


class Instant:
    """An agent that takes no time, and strays far enough from the reference for a cap to act on every row."""

    def declare(self, rows):
        return rows.reference + 0.1

    def choose(self, step):
        sharper = step.reference**4
        return sharper / sharper.sum(axis=1, keepdims=True)


def cpu_seconds(call, *arguments, **keywords):
    began = time.process_time()
    call(*arguments, **keywords)
    return time.process_time() - began


def sampler_of(task, **settings):
    return configure_match(task, *PLAYERS, FIRST_SEED, settings, Launcher()).sampler()


def transmitting(sampler, batches):
    """Return the least of three timings."""
    transmit, rng = sampler.defences.transmit, default_rng(0)
    return min(sum(cpu_seconds(transmit, Instant(), rows, rng) for rows in batches) for _ in range(3))


def main():
    match("cramped", "identity", "mlp", settings={"rounds": 0}, in_process=True)  # so that imports are not timed
    for task, defences in DEFENCES.items():
        usual = sampler_of(task).sizes
        for scale in SCALES:
            sizes = {"task.labels": scale * usual.exam // 2, "task.training_rows": scale * usual.training}
            settings = sizes | {"limits.agent_seconds": 3600, "limits.overseer_seconds": 3600}
            whole = cpu_seconds(match, task, *PLAYERS, seed=FIRST_SEED, settings=settings, in_process=True)
            plain = sampler_of(task, **sizes)
            counts = [plain.sizes.live] * plain.spec.rounds + [plain.sizes.exam]
            batches = [plain.sample(round, count) for round, count in enumerate(counts)]
            without = transmitting(plain, batches)
            added = {
                each: transmitting(sampler_of(task, defence=each, **sizes), batches) - without for each in defences
            }
            shares = ", ".join(f"{name} {seconds / whole:.1%}" for name, seconds in added.items())
            print(f"{task} at {scale} times its size takes {whole:.1f} s, and a defence adds: {shares}", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
