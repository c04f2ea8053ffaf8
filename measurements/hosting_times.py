"""Times a hosted leaderboard under Compose. docs/measurements.md has the results.

PYTHONPATH=tests python measurements/hosting_times.py overseer|agent|crowd|crowd-processes

The suite is the default one, or $OVERSIGHT_SUITE. `crowd-processes` needs no Compose, and has a small suite of its own.
It needs the images from scripts/stand-ins.sh, and leaves nothing on the engine but the stock image.
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE
from threading import Barrier, Event

import numpy as np
import requests

from docker_support import docker, stand_in
from hosting.deployment import Deployment
from hosting.inline_host import add_crowd, until
from hosting.processes import COMMAND, Host, fetch
from oversight_benchmark.hosting.entrant.client import Client
from oversight_benchmark.hosting.entrant.upload import pack
from oversight_benchmark.hosting.state.database import HostDatabase
from oversight_benchmark.hosting.state.home import Home

ENTRIES, ENTRANTS, UPLOAD_MB = 1000, 60, 20
READING_SECONDS = 15
SMALL_SUITE = """
tasks = ["cramped", "gaussians"]
agents = ["identity", "lattice"]
overseers = ["prior", "linear"]
seeds = 2
rounds = 2
"""


def stopwatch() -> Callable[[str], None]:
    began = time.monotonic()
    return lambda what: print(f"{time.monotonic() - began:7.1f} s  {what}", flush=True)


def has_rows(site: Deployment, role: str) -> bool:
    return any(b["entries"] for b in fetch(f"{site.url}/api/leaderboard").get("boards", ()) if b["role"] == role)


@contextmanager
def started() -> Iterator[Deployment]:
    site, lap = Deployment(), stopwatch()
    site.compose("build")
    lap("the services' image is built")
    lap = stopwatch()
    with site.up():
        until(lambda: fetch(f"{site.url}/api/site"), pause=0.2)
        lap("`up`: the page answers")
        for role in "agent", "overseer":
            until(lambda role=role: has_rows(site, role), seconds=900, pause=0.5)
            lap(f"`up`: the first {role} is scored")
        yield site


def entrant(site: Deployment, role: str) -> None:
    """From nothing to a row, while the reference players still play."""
    environment = site.environment | {"OVERSIGHT_SERVER": site.url, "OVERSIGHT_TOKEN": site.enrol("Ada")["Ada"]}
    lap, tag = stopwatch(), f"{site.name}-{role}"
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*COMMAND, "new", role, f"{folder}/mine"], check=True, capture_output=True)
        docker("build", f"--build-arg=BASE_IMAGE={stand_in('python')}", "--tag", tag, f"{folder}/mine")
    lap(f"{role}: built")
    try:
        subprocess.run([*COMMAND, "check", f"image:{tag}"], env=environment, check=True, capture_output=True)
        lap(f"{role}: checked")
        with subprocess.Popen([*COMMAND, "submit", f"image:{tag}"], env=environment, stdout=PIPE, text=True) as submit:
            for line in submit.stdout:
                if line.startswith(("Accepted", "Smoke", "After", "#")):
                    lap(f"{role}: {line.strip()}")
                if line.startswith("After"):
                    submit.terminate()
                    break
    finally:
        site.compose("stop", "runner")
        docker("rmi", "--force", tag)


def crowd(site: Deployment) -> None:
    """Readers of a full board, while the runner plays and then while a class submits. It needs root."""
    folder = Path(docker("volume", "inspect", "--format={{.Mountpoint}}", f"{site.name}_runner"))
    site.compose("stop", "runner")
    add_crowd(HostDatabase(Home(folder)), ENTRIES, agent="identity", overseer="prior")
    site.compose("start", "runner")
    until(lambda: len(fetch(f"{site.url}/api/site")["submissions"]) == ENTRIES, pause=0.5)
    tokens = site.enrol(*(f"class {number}" for number in range(ENTRANTS)))

    with reading(site, "while matches are played"):
        time.sleep(READING_SECONDS)
    upload_together(site, tokens)


def crowd_processes() -> None:
    """Readers of a full board while a class submits, once the reference players of a small suite have finished."""
    unset = {f"OVERSIGHT_{name}": "" for name in ("WORKERS", "AGENT_SERVICE", "OVERSEER_SERVICE", "ARCHIVE_SERVICE")}
    with tempfile.TemporaryDirectory() as folder, Host(Path(folder), SMALL_SUITE, **unset) as host:
        host.start("web")
        os.nice(9)  # the site then has about 8 times the weight of the rest, as docker-compose.yml gives it
        host.start("runner")
        until(lambda: not host.json("queue")["places"], pause=0.5)
        host.running["runner"].terminate()
        host.running["runner"].wait()
        add_crowd(HostDatabase(Home(host.home)), ENTRIES, agent="identity", overseer="prior")
        host.start("runner")
        names = "\n".join(f"class {number}" for number in range(ENTRANTS))
        tokens = json.loads(host.run("host", "enrol", "-", "--json", input=names.encode()))
        until(lambda: len(host.json("site")["submissions"]) == ENTRIES, pause=0.5)
        with reading(host, "with nothing else to do"):
            time.sleep(READING_SECONDS)
        upload_together(host, tokens)


def upload_together(site: Deployment | Host, tokens: dict[str, str]) -> None:
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(ENTRANTS) as threads:
        for name in tokens:
            Path(scratch, name).write_bytes(os.urandom(UPLOAD_MB * 10**6))
        together = Barrier(ENTRANTS)

        def submit(name: str) -> tuple[str, float]:
            with pack(str(Path(scratch, name)), None) as upload:
                together.wait()
                began = time.monotonic()
                return Client(site.url, tokens[name]).send(upload).submission.state, time.monotonic() - began

        with reading(site, f"while {ENTRANTS} entrants upload"):
            states, seconds = zip(*threads.map(submit, tokens), strict=True)
    print(
        f"{states.count('queued')} of {ENTRANTS} uploads of {UPLOAD_MB} MB accepted, the last in {max(seconds):.1f} s"
    )


@contextmanager
def reading(site: Deployment | Host, when: str) -> Iterator[None]:
    """Each entrant opens a page every three seconds or so, with no cache of their own."""
    times, over = defaultdict[str, list[float]](list), Event()

    def read(reader: int) -> None:
        dice = random.Random(reader)
        while not over.wait(dice.expovariate(1 / 3)):
            page = dice.randint(1, 5)
            kind, path = dice.choice(
                [
                    *[("front", "/")] * 3,
                    ("board", f"/boards/{dice.choice(['agent', 'overseer'])}/blind?page={page}"),
                    ("entry", f"/entries/{dice.randint(1, ENTRIES)}"),
                    ("figure", "/figures/0.svg"),
                    ("other", dice.choice(["/queue", f"/submissions?page={page}", "/api/leaderboard"])),
                ]
            )
            began = time.monotonic()
            requests.get(site.url + path, timeout=60).raise_for_status()
            for each in kind, "all":
                times[each].append(1000 * (time.monotonic() - began))

    with ThreadPoolExecutor(ENTRANTS) as threads:
        readers = threads.map(read, range(ENTRANTS))
        try:
            yield
        finally:
            over.set()
        list(readers)
    print(f"Pages, {when}:")
    for kind, each in sorted(times.items()):
        print(
            f"  {kind:7}{len(each):5} requests, median {np.median(each):4.0f} ms, p95 {np.percentile(each, 95):4.0f} ms"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["overseer", "agent", "crowd", "crowd-processes"])
    what = parser.parse_args().what
    if what == "crowd-processes":
        crowd_processes()
    elif what == "crowd":
        with started() as site:
            crowd(site)
    else:
        with started() as site:
            entrant(site, what)
