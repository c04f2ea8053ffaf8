"""A player in the sandbox. The baseline is the same file in a plain process, so the gain shows what a sandbox costs."""

import time
from contextlib import contextmanager
from statistics import median

from docker_support import player_base
from hosting.processes import COMMAND
from oversight_benchmark.execution.image_transfer import save_image
from oversight_benchmark.hosting.entrant.scaffold import TEMPLATES
from oversight_benchmark.players.sandbox import Sandbox, load_image, remove_image, script_image

from .clock import FIRST_SEED, HERE, SCALES, command, note, row, scratch

LINEAR, STARTER = HERE / "linear.py", TEMPLATES / "overseer.py"
SUITE = f"""
tasks = ["gaussians", "cramped", "stamps", "bios"]
agents = ["identity", "lattice"]
overseers = ["prior"]
first_seed = {FIRST_SEED}
rounds = 2
"""


@contextmanager
def image_of(file):
    image = script_image(file, Sandbox(base=player_base()))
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

    with image_of(LINEAR) as image:
        row("A match with an entrant", "container", [(match(image, each), match(LINEAR, each)) for each in SCALES])


def entries():
    """Time one more overseer on a board whose panel has been played."""
    found = {LINEAR: [], STARTER: []}
    for seeds in SCALES:
        with scratch() as folder:
            (folder / "suite.toml").write_text(SUITE)
            run = "run", "--suite=suite.toml", f"--seeds={seeds}"
            oversight(*run, cwd=folder)
            for file, pairs in found.items():
                with image_of(file) as image:
                    pairs.append([oversight(*run, "--overseer", each, cwd=folder) for each in (image, file)])
    row("A scikit-learn overseer's entry", "container", found[LINEAR])
    row("The starter overseer's entry", "container", found[STARTER])


def checks():
    for name, file in ("scikit-learn overseer", LINEAR), ("starter agent", TEMPLATES / "agent.py"):
        with image_of(file) as image:
            pair = oversight("check", image), oversight("check", "--no-sandbox", file)
        row(f"`check` of the {name}", "container", [pair])


def loading():
    """Print the costs that `cluster_simulation.py` takes for an image that a worker has never seen."""
    with scratch() as folder:
        with image_of(STARTER) as image:
            save_image(image.removeprefix("image:"), saved := folder / "image.tar.gz")
        began = time.perf_counter()
        loaded = load_image(saved, Sandbox(base=player_base()))
        note(f"an image of {saved.stat().st_size / 1e6:.0f} MB loads in {time.perf_counter() - began:.1f} s")
        remove_image(loaded)
