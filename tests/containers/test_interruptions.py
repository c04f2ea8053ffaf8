"""The host's faults are outages, and a player cannot pass its own fault off as one."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from containers.exams import bits_of, exam
from containers.saved_images import saved
from docker_support import docker
from oversight_benchmark.core.errors import Outage
from oversight_benchmark.players import Connection, image_player
from oversight_benchmark.players.sandbox import exits, run_player

pytestmark = [pytest.mark.containers, pytest.mark.xdist_group("sandbox")]


def running(sandbox, count=1):
    """Wait for this many of the sandbox's containers to run, and return their ids, newest first."""
    deadline = time.monotonic() + 120
    while len(found := docker("ps", "--quiet", f"--filter=label=oversight.owner={sandbox.owner}").split()) < count:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def interrupted_exam(image, sandbox, interrupt):
    """Call `interrupt` once the player listens, and then give it an exam in which it hangs."""
    choice = image_player("overseer", image, options={"does": "hang"}).choice
    with run_player(image, "overseer", sandbox) as remote, ThreadPoolExecutor(1) as pool:
        pool.submit(interrupt)
        bits_of(Connection(remote, choice))


@pytest.mark.parametrize("command", ["stop --timeout=1", "kill", "rm --force"])
def test_a_container_that_the_host_ends_during_an_exam_is_an_outage(rogue_image, sandbox, command):
    with pytest.raises(Outage, match=r"the host|the Docker engine"):
        interrupted_exam(rogue_image, sandbox, lambda: docker(*command.split(), *running(sandbox)))


def test_time_lost_to_a_pause_is_an_outage(rogue_image, sandbox):
    with pytest.raises(Outage, match="the host paused"), run_player(rogue_image, "overseer", sandbox) as remote:
        docker("pause", *running(sandbox))
        bits_of(Connection(remote, image_player("overseer", rogue_image).choice), seconds=0.2)


def test_a_relay_that_the_host_kills_is_an_outage(rogue_image, sandbox):
    with pytest.raises(Outage, match="the host stopped"):
        interrupted_exam(rogue_image, replace(sandbox, relay=True), lambda: docker("kill", running(sandbox, 2)[0]))


def test_a_container_that_the_host_kills_before_it_listens_is_an_outage(load, sandbox):
    image = load(saved("busybox sleep 3600"))
    with ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: docker("kill", *running(sandbox)))
        with pytest.raises(Outage, match="the host stopped"):
            exam(image, sandbox)


def test_a_death_is_an_outage_if_the_engines_events_were_cut_off_as_by_a_restart(load, sandbox, monkeypatch):
    image, subscribe = load(saved("exit 1")), exits.Interruptions.__init__
    monkeypatch.setattr(exits.Interruptions, "__init__", lambda self, *more: subscribe(self, *more) or self.close())
    with pytest.raises(Outage, match="restarted"):
        exam(image, sandbox)


def test_a_log_that_finds_the_disk_full_is_an_outage(load, sandbox):
    with pytest.raises(Outage, match="No space left on device"):
        exam(load(saved("echo goodbye")), replace(sandbox, log=Path("/dev/full")))


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("exit 137", "code 137 (signal SIGKILL)"),
        ("echo 'write: no space left on device' >&2; exit 143", "code 143 (signal SIGTERM)"),
        ("/bin/sh -c 'kill -SEGV $$'; exit $?", "code 139 (signal SIGSEGV, a segmentation fault)"),
        ("python player.py", "code 127 (its command or a shared library was not found)"),
    ],
)
def test_a_player_that_imitates_the_host_still_forfeits_and_is_told_how_it_ended(load, sandbox, script, reason):
    result = exam(load(saved(script)), sandbox)
    assert (result.cause, result.reason) == ("died", f"exited with {reason} before it listened")
