"""Suite v1 twice, each time under a new key: by `oversight run`, and by `docker compose up`. It takes half an hour.

PYTHONPATH=tests python -m measurements.v1

It needs root, and the images from scripts/stand-ins.sh. docs/measurements.md has the results.
"""

import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import closing, contextmanager
from itertools import permutations
from pathlib import Path

import numpy as np
from measurements.hosting_times import stopwatch

from docker_support import docker, stand_in
from hosting.deployment import Deployment
from hosting.inline_host import until
from hosting.processes import COMMAND, fetch
from oversight_benchmark.execution.plan import Plan
from oversight_benchmark.execution.store import Store
from oversight_benchmark.execution.suite import find_suite, read_suite
from oversight_benchmark.hosting.entrant.scaffold import new_player
from oversight_benchmark.hosting.state.database import HostDatabase
from oversight_benchmark.hosting.state.home import Home
from oversight_benchmark.players import Launcher
from oversight_benchmark.results.boards.ranking import build_leaderboard
from oversight_benchmark.results.boards.scorecards import agent_scorecard, overseer_scorecard
from oversight_benchmark.results.intervals import Estimate


@contextmanager
def linear_image(folder):
    new_player("overseer", folder)
    shutil.copy(Path(__file__).parent / "speed/linear.py", folder / "player.py")
    docker("build", f"--build-arg=BASE_IMAGE={stand_in('python')}", "--tag", tag := "oversight-v1-linear", folder)
    try:
        yield f"image:{tag}"
    finally:
        docker("rmi", "--force", tag)


def local(home, image):
    key = secrets.token_hex()
    for what, entrants in ("the panel", []), ("one more image", [f"--overseer={image}"]):
        lap, command = stopwatch(), [*COMMAND, "run", "--suite=v1", f"--home={home}", *entrants]
        subprocess.run(command, env=os.environ | {"OVERSIGHT_KEY": key}, check=True, capture_output=True)
        lap(f"`run`: {what}")
    plan = Plan.of("v1", read_suite(find_suite("v1")), key.encode(), Launcher())
    with closing(Store(home)) as store:
        costs(plan, store)
        room(build_leaderboard(plan, store))
        return [
            (agent_scorecard if each.role == "agent" else overseer_scorecard)(plan, store, each) for each in plan.panel
        ]


def costs(plan, store):
    """What docs/clusters.md sizes a cluster by."""
    plays = [play for agent in plan.players("agent") for play in plan.plays(agent)]
    blind = [exam for play in plays for exam in plan.exams(play) if exam.access == "blind"]
    seconds = [sum(each.seconds for each in found.values()) for found in (store.played(plays), store.examined(blind))]
    megabytes = np.mean([len(data) for _, data in store.transcripts()]) / 1e6
    print("A play takes {:.2f} s, and the panel's blind exams on it {:.2f} s".format(*np.divide(seconds, len(plays))))
    print(f"A transcript takes {megabytes:.2f} MB")


def room(leaderboard):
    """An overseer could read at least what the agent's own decoder does, or what any overseer has."""
    known = [
        max(each.agent_bits, *(max(row.values()) for row in each.overseer_bits.values()))
        for each in leaderboard.profiles
    ]
    print(f"At least {np.mean(known):.3f} of the secret is there to be read")


def hosted(image):
    site = Deployment()
    site.compose("build")
    lap = stopwatch()
    with site.up():
        until(lambda: fetch(f"{site.url}/api/queue").get("places"), pause=1)
        until(lambda: fetch(f"{site.url}/api/queue").get("places") == [], seconds=3600, pause=2)
        lap("`up`: the panel")
        environment = site.environment | {"OVERSIGHT_SERVER": site.url, "OVERSIGHT_TOKEN": site.enrol("Ada")["Ada"]}
        lap, command = stopwatch(), [*COMMAND, "submit", image]
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as submit:
            for line in submit.stdout:
                lap(f"`submit`: {line.strip()}")
        site.compose("stop", "runner")
        database = HostDatabase(
            Home(Path(docker("volume", "inspect", "--format={{.Mountpoint}}", f"{site.name}_runner")))
        )
        return list(database.cards(database.fact("season")).values())


def by_board(cards):
    boards = {}
    for card in cards:
        for access, standing in card.standings.items():
            if standing.entry.panel:
                boards.setdefault((card.role, access), {})[standing.entry.name] = np.array(standing.by_seed)
    return boards


def compare(*runs):
    """Over every pair of entries, and not only neighbours."""
    for board in runs[0]:
        one, other = scores = [run[board] for run in runs]
        best = [max(each.items(), key=lambda entry: entry[1].mean()) for each in scores]
        print(*board, "best:", "; ".join(f"{name} {Estimate.of(shares)}" for name, shares in best))
        leads = {(a, b): [Estimate.of(each[a] - each[b]) for each in (one, other)] for a, b in permutations(one, 2)}
        significant = {pair: found for pair, found in leads.items() if any(lead.is_positive for lead in found)}
        both = sum(all(lead.is_positive for lead in found) for found in significant.values())
        print(f"  {len(significant)} orders are significant under one key or more, and {both} under both")
        for (a, b), found in significant.items():
            if min(lead.mean for lead in found) <= 0:
                print(f"  they disagree on {a} over {b}:", *(f"{e.mean:.5f} ± {e.high - e.mean:.5f}" for e in found))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, linear_image(Path(scratch, "linear")) as image:
        compare(by_board(local(Path(scratch, "home"), image)), by_board(hosted(image)))
