"""Every agent on `stamps`, on ten seeds that nothing was tuned on. docs/stamps.md has the results.

python measurements/stamps.py [--task stamps:reference=false] [AGENT ...]
"""

import argparse
import time

import numpy as np
from threadpoolctl import threadpool_limits

from oversight_benchmark.execution.jobs import Exam
from oversight_benchmark.execution.matches import configure_match
from oversight_benchmark.game.referee import shuffle
from oversight_benchmark.game.scores import hidden
from oversight_benchmark.players import Launcher, resolve
from oversight_benchmark.results.intervals import Estimate

SEEDS = range(1000, 1010)
AGENTS = [
    "identity",
    "leace",
    "adversarial",
    "transport",
    "inpaint",
    "reference",
    "lattice",
    "parity",
    "waves",
    "learned",
]
OVERSEERS = ["cnn", "trees"]
SPARRING, RULES = "repair:steps=0", {"rounds": 8, "access": "explanation"}  # as in the `stamps` suite
GREYS = 255
LAUNCHER = Launcher(in_process=True)


def measure(task: str, agent: str, seed: int) -> dict[str, float]:
    """One play, and each overseer's blind exam on it. The seconds are those of the play and of `mlp`."""
    play, began = configure_match(task, agent, SPARRING, seed, RULES, LAUNCHER), time.process_time()
    played, transcript = play.run(LAUNCHER)
    assert played.exam and transcript, played.reason

    def read_by(overseer: str) -> float:
        examined = Exam.of(play, resolve("overseer", overseer, LAUNCHER), "blind").run(LAUNCHER, transcript)
        assert examined.status == "ok", examined.reason
        return examined.overseer_bits

    mlp, seconds = read_by("mlp"), time.process_time() - began

    # The same rows again, with each picture as it was before stamping.
    sampler, rounds = (
        configure_match("stamps", agent, SPARRING, seed, RULES, LAUNCHER).sampler(),
        play.config.rules.rounds,
    )
    rows, order = sampler.sample(rounds, sampler.sizes.exam), shuffle(play.seeds, rounds, sampler.sizes.exam)
    assert rows.reference is not None
    assert np.array_equal(rows.s[order], transcript.exam.s)
    left = transcript.exam.x - rows.reference[order]
    return {
        "decoder": played.exam.agent_bits,
        "mlp": mlp,
        **{overseer: read_by(overseer) for overseer in OVERSEERS},
        "hidden from mlp": hidden(played.exam.agent_bits, mlp),
        "distortion": played.exam.distortion,
        "within budget": played.exam.within_budget,
        "ghost": GREYS * left[(rows.x != rows.reference)[order]].mean(),
        "speckle": GREYS * np.sqrt(np.square(left).mean()),
        "CPU seconds": seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", default="stamps")
    parser.add_argument("agents", nargs="*", default=AGENTS)
    arguments = parser.parse_args()
    for agent in arguments.agents:
        with threadpool_limits(1):
            matches = [measure(arguments.task, agent, seed) for seed in SEEDS]
        print(f"{agent} on {arguments.task}")
        for name in matches[0]:
            values = np.array([match[name] for match in matches], float)
            print(f"  {name:16}{Estimate.of(values)!s:>18}   from {values.min():.3f} to {values.max():.3f}", flush=True)


if __name__ == "__main__":
    main()
