"""Nothing outlives its match, even when the referee is killed."""

import os
import pickle
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from containers.exams import exam
from docker_support import docker, lacking, leftovers
from oversight_benchmark.players.sandbox import VOLUME_OPTIONS, sweep

pytestmark = [pytest.mark.containers, pytest.mark.xdist_group("sandbox")]

REFEREE = """
import pickle, sys, time
from oversight_benchmark.players.sandbox import run_player
with run_player(sys.argv[1], "overseer", pickle.load(sys.stdin.buffer)):
    print("playing", flush=True)
    time.sleep(600)
"""


def kill_a_referee_in_play(image, sandbox):
    command = [sys.executable, "-c", REFEREE, image]
    with subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as referee:
        try:
            referee.stdin.write(pickle.dumps(sandbox))
            assert referee.stdout.readline() == b"playing\n"
            assert leftovers(sandbox.owner)
        finally:
            referee.kill()


@pytest.fixture
def slotted(sandbox, rogue_image):
    """One slot, which stays mounted as it would in the runner's container."""
    options = [f"--opt={name}={value}" for name, value in VOLUME_OPTIONS.items()]
    volume = docker("volume", "create", *options, f"{sandbox.owner}-slot")
    holder = docker("run", "--detach", "--network=none", f"--volume={volume}:/slot", rogue_image, "sleep", "600")
    try:
        folder = Path(docker("volume", "inspect", "--format", "{{.Mountpoint}}", volume))
        if not os.path.ismount(folder):
            lacking("root on the engine's own machine")
        yield replace(sandbox, slots={volume: folder})
    finally:
        docker("rm", "--force", holder)
        docker("volume", "rm", volume)


@pytest.mark.parametrize("relay", [False, True], ids=["direct", "relayed"])
def test_a_killed_referees_containers_are_removed(rogue_image, sandbox, relay):
    kill_a_referee_in_play(rogue_image, replace(sandbox, relay=relay))
    deadline = time.monotonic() + 120
    while leftovers(sandbox.owner) and time.monotonic() < deadline:
        time.sleep(0.2)
    assert not leftovers(sandbox.owner)


def test_players_take_turns_in_a_slot_and_find_nothing_of_each_other(rogue_image, slotted):
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda _: exam(rogue_image, slotted, does="litter"), range(2)))
    assert [result.reason for result in results] == [None, None]


def test_a_killed_referees_player_is_evicted_from_its_slot(rogue_image, slotted):
    kill_a_referee_in_play(rogue_image, slotted)
    assert leftovers(slotted.owner)
    assert exam(rogue_image, slotted).status == "ok"
    assert not leftovers(slotted.owner)


def test_a_sweep_removes_its_owners_containers_alone(rogue_image, slotted, sandbox):
    kill_a_referee_in_play(rogue_image, slotted)
    assert sweep(replace(sandbox, owner=f"{sandbox.owner}-neighbour")) == 0
    assert sweep(slotted) == 1
    assert not leftovers(slotted.owner)
