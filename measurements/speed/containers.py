"""A player in the sandbox. The baseline is the same file in a plain process, so the gain shows what a sandbox costs."""

from contextlib import contextmanager
from statistics import median

from docker_support import player_base
from hosting.processes import COMMAND
from oversight_benchmark.players.sandbox import Sandbox, remove_image, script_image

from .clock import FIRST_SEED, HERE, SCALES, command, row, scratch

LINEAR = HERE / "linear.py"
SUITE = f"""
tasks = ["gaussians", "cramped", "stamps", "bios"]
agents = ["identity", "lattice"]
overseers = ["prior"]
first_seed = {FIRST_SEED}
rounds = 2
"""


@contextmanager
def linear_image():
    image = script_image(LINEAR, Sandbox(base=player_base()))
    try:
        yield f"image:{image}"
    finally:
        remove_image(image)


def oversight(*words, **where):
    return command(*COMMAND, *words, OVERSIGHT_PLAYER_BASE=player_base(), **where)[0]


def images():
    def match(overseer, scale):
        sizes = f"--set=task.labels={4096 * scale}", f"--set=task.round_rows={512 * scale}"
        return median(oversight("match", "--overseer", overseer, "--seed", FIRST_SEED, *sizes) for _ in range(3))

    def entering(seeds):
        with scratch() as folder:
            (folder / "suite.toml").write_text(SUITE)
            run = "run", "--suite=suite.toml", f"--seeds={seeds}"
            oversight(*run, cwd=folder)
            return [oversight(*run, "--overseer", each, cwd=folder) for each in (image, LINEAR)]

    with linear_image() as image:
        row("A match with an entrant", "container", [(match(image, each), match(LINEAR, each)) for each in SCALES])
        row("One more overseer on a board", "container", map(entering, SCALES))
        row("`check`", "container", [(oversight("check", image), oversight("check", "--no-sandbox", LINEAR))])
