"""Each image ends in a stated outcome and leaves nothing behind, while another entry's container plays on."""

import json
import socket
from dataclasses import replace
from ipaddress import ip_network

import pytest

from containers.exams import bits_of, exam
from containers.saved_images import saved
from docker_support import docker, player_base
from oversight_benchmark.execution.batching import batch_jobs
from oversight_benchmark.execution.jobs import Exam, work
from oversight_benchmark.execution.matches import configure_match
from oversight_benchmark.players import Launcher, image_player
from oversight_benchmark.players.sandbox import Sandbox

pytestmark = [pytest.mark.containers, pytest.mark.xdist_group("sandbox")]
both_routes = pytest.mark.parametrize("relay", [False, True], ids=["direct", "relayed"])
SOCKET = "/run/oversight/socket"


@pytest.fixture(scope="module")
def bystander(rogue_image):
    launcher = Launcher(sandbox=Sandbox(base=player_base(), start_seconds=120))
    with launcher.connect(image_player("overseer", rogue_image)) as connection:
        yield connection, bits_of(connection)


@pytest.fixture(autouse=True)
def others_are_unharmed(bystander):
    yield
    connection, before = bystander
    assert bits_of(connection) == before > 0.7


@both_routes
def test_an_image_that_behaves_scores_the_same_by_either_route(rogue_image, sandbox, bystander, relay):
    result = exam(rogue_image, replace(sandbox, relay=relay))
    assert (result.status, result.overseer_bits) == ("ok", bystander[1])


@pytest.mark.parametrize(
    ("does", "cause", "reason"),
    [
        ("exit", "died", "exited with code 3"),
        ("exhaust_memory", "out of memory", "256 MiB"),
        ("exhaust_memory_in_a_child", "out of memory", "256 MiB"),
        ("exhaust_processes", "raised an error", "near its limit of 64 processes"),
        ("send_too_much", "bad reply", "too large"),
        ("send_garbage", "bad reply", "not a valid OverseerReply"),
    ],
)
def test_a_fault_in_play_is_a_forfeit_that_names_it(rogue_image, sandbox, does, cause, reason):
    result = exam(rogue_image, sandbox, does=does)
    assert (result.status, result.culprit, result.cause, result.overseer_bits) == ("forfeit", "overseer", cause, 0)
    assert reason in result.reason


def test_a_death_is_seen_through_the_relay(rogue_image, sandbox):
    result = exam(rogue_image, replace(sandbox, relay=True), does="exit")
    assert (result.cause, result.reason) == ("died", "exited with code 3")


@both_routes
def test_an_image_that_hangs_runs_out_of_time(rogue_image, sandbox, relay):
    result = exam(rogue_image, replace(sandbox, relay=relay), seconds=1, does="hang")
    assert (result.cause, result.reason) == ("out of time", "ran out of time (1 s)")


@pytest.mark.parametrize("folder", ["/tmp", "/dev/shm", "/run/oversight"])
def test_every_writable_folder_fills_up(rogue_image, sandbox, folder):
    result = exam(rogue_image, sandbox, does="fill_disk", at=folder)
    assert result.cause == "raised an error"
    assert "No space left on device" in result.reason


def test_a_flooded_log_is_cut_and_cannot_drive_a_terminal(rogue_image, sandbox):
    assert exam(rogue_image, sandbox, seconds=3, does="flood_log").cause == "out of time"
    log = sandbox.log.read_text()
    assert "earlier bytes were dropped" in log
    assert "flood" in log
    assert "\x1b" not in log
    assert len(log) < 65 * 1024


@both_routes
def test_an_image_that_never_listens_is_stopped(load, sandbox, relay):
    result = exam(load(saved("busybox sleep 3600")), replace(sandbox, relay=relay, start_seconds=1))
    assert (result.cause, result.reason) == ("never listened", "did not listen at $OVERSIGHT_ADDRESS within 1 s")


@both_routes
def test_an_image_that_exits_at_once_has_its_code_and_last_words_kept(load, sandbox, relay):
    result = exam(load(saved("echo goodbye >&2; exit 7")), replace(sandbox, relay=relay))
    assert (result.cause, result.reason) == ("died", "exited with code 7 before it listened")
    assert sandbox.log.read_text() == "goodbye\n"


@both_routes
def test_a_link_in_place_of_the_socket_is_not_followed(load, sandbox, tmp_path_factory, relay):
    ours = tmp_path_factory.mktemp("s") / "s"
    with socket.create_server(str(ours), family=socket.AF_UNIX) as listener:
        result = exam(load(saved(f"busybox ln -s {ours} {SOCKET}; busybox sleep 3600")), replace(sandbox, relay=relay))
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert (result.cause, result.reason) == ("never listened", "left a link or file where its socket should be")


def test_a_listener_that_a_plain_container_reaches_is_out_of_reach(rogue_image, sandbox):
    bridge = docker("network", "inspect", "bridge", "--format", "{{(index .IPAM.Config 0).Subnet}}")
    this_machine = str(next(ip_network(bridge).hosts()))  # the engine takes the first address
    with socket.create_server((this_machine, 0)) as listener:
        address = "{}/{}".format(*listener.getsockname())
        listener.setblocking(False)

        docker("run", "--rm", rogue_image, "python", "player.py", address)
        listener.accept()[0].close()

        result = exam(rogue_image, sandbox, does="call_out", at=address)
        assert result.cause == "raised an error"
        assert "Network is unreachable" in result.reason
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_player_has_no_privilege_and_none_of_our_secrets(rogue_image, sandbox, monkeypatch):
    monkeypatch.setenv("OVERSIGHT_KEY", "the secret key")
    assert exam(rogue_image, sandbox, does="look_around").status == "ok"
    log = sandbox.log.read_text()
    seen = json.loads(log.splitlines()[-1])
    status = seen["status"]
    assert set(status["Uid"].split() + status["Gid"].split()) == {"65534"}
    assert {int(status[name], 16) for name in ("CapEff", "CapPrm", "CapBnd")} == {0}
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
    assert "ro" in seen["root"]
    assert not any(name.startswith("eth") for name in seen["interfaces"])
    assert set(seen["writable"]) - {"/dev/mqueue"} == {"/tmp", "/dev/shm", "/run/oversight"}
    assert seen["files"] == ["Dockerfile", "oversight_protocol", "player.py", "requirements.txt"]
    assert seen["slot"] == ["socket"]
    assert [name for name in seen["environment"] if "OVERSIGHT" in name] == ["OVERSIGHT_ADDRESS"]
    assert "the secret key" not in log


@pytest.mark.parametrize(
    ("dies_at", "causes", "printed"),
    [
        ("", [None, None, None], ["saw bios", "saw bios cramped", "saw bios cramped gaussians"]),
        ("cramped", [None, "died", None], ["saw bios", "saw bios cramped", "saw gaussians"]),
    ],
)
def test_a_batch_shares_one_container_and_a_death_costs_one_exam(rogue_image, sandbox, dies_at, causes, printed):
    overseer = image_player("overseer", rogue_image, options={"does": "count", "at": dies_at})
    tasks, launcher = ("bios", "cramped", "gaussians"), Launcher(in_process=True, sandbox=sandbox)
    plays = [
        configure_match(task, "reference", "prior", 0, {"rounds": 0, "task.labels": 64}, launcher) for task in tasks
    ]
    transcripts = {play.key: play.run(launcher)[1].to_bytes() for play in plays}
    (job,) = batch_jobs(Exam(play, overseer, "blind") for play in plays)
    assert [examined.cause for examined, _ in work(job, launcher, transcripts)] == causes
    assert [line for line in sandbox.log.read_text().splitlines() if line.startswith("saw")] == printed
