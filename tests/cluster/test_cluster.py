import json
import os
import subprocess
from pathlib import Path

import pytest

from cluster.machines import Machines, certificate, holding
from docker_support import leftovers
from hosting.inline_host import SUITE, until
from hosting.processes import COMMAND, Host
from oversight_benchmark import run
from oversight_benchmark.core.errors import Mistake, Outage
from oversight_benchmark.execution import cluster
from oversight_benchmark.execution.file_refs import FileRef
from oversight_benchmark.execution.pool import Pool
from support import stored

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    """One worker has Docker, and one has not."""
    folder = tmp_path_factory.mktemp("machines")
    with Machines(folder, certificate(folder / "cluster.pem")) as machines:
        machines.scheduler()
        machines.worker("docker", "--resources=docker=1")
        machines.worker("plain")
        yield machines


@pytest.fixture
def pool(machines):
    with holding(machines.tls), Pool(scheduler=machines.address) as pool:
        until(lambda: pool.submit(int).result() == 0 and pool.workers == 2, pause=0.5)
        yield pool


def test_a_file_goes_once_to_the_worker_that_needs_it(pool, machines, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "PART_BYTES", 1000)
    (tmp_path / "image").write_bytes(data := os.urandom(3500))
    file_ref = FileRef.of(tmp_path / "image")
    landed = pool.submit(file_ref.here, docker=True).result()
    assert (landed.read_bytes(), landed.is_relative_to(machines.folder / "docker")) == (data, True)
    file_ref.path.unlink()  # so it cannot be sent again
    assert {pool.submit(file_ref.here, docker=True).result() for _ in range(5)} == {landed}


def test_a_worker_with_other_code_or_files_plays_nothing(pool, machines, tmp_path, monkeypatch):
    (tmp_path / "player.py").write_text("mine")
    with Pool(scheduler=machines.address, files=[tmp_path / "player.py"]) as careful:
        assert careful.submit(int, "7").result() == 7
        (tmp_path / "player.py").write_text("another")
        with pytest.raises(Mistake, match=r"player.py, or has another version"):
            careful.submit(int).result()
    monkeypatch.setattr(cluster, "whole_build", lambda: "older")
    with pytest.raises(Mistake, match="another version of informed-oversight"):
        pool.submit(int).result()


def test_a_client_with_another_key_is_not_let_in(pool, machines, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 2)
    stranger = certificate(tmp_path / "other.pem") | {
        "DASK_DISTRIBUTED__COMM__TLS__CA_FILE": str(machines.folder / "cluster.pem")
    }
    with holding(stranger), Pool(scheduler=machines.address) as refused:
        assert isinstance(refused.submit(int).exception(), Outage)
    assert pool.submit(int, "7").result() == 7


@pytest.mark.parametrize(
    ("address", "named"),
    [("tcp://cluster.invalid:8786", "needs TLS"), ("tls://127.0.0.1:1", "needs certificates"), ("there", "write the")],
)
def test_an_unsafe_address_is_refused_before_it_is_dialled(address, named):
    with pytest.raises(Mistake, match=named):
        Pool(scheduler=address)


@pytest.mark.containers
def test_a_hosted_queue_runs_on_the_workers_and_keeps_their_logs(pool, machines, tmp_path):
    suite = SUITE.replace("seeds = 2", "seeds = 1")
    with Host(tmp_path, suite, OVERSIGHT_SCHEDULER=machines.address, **machines.tls) as host:
        host.start("runner", "web")
        host.json("site")
        token = json.loads(host.run("host", "enrol", "-", "--json", input=b"Eve"))["Eve"]
        player = Path(__file__).parents[1] / "hosting/leaker.py"
        status = json.loads(host.run("submit", player, f"--token={token}", "--json"))
        assert status["entry"]["rows"][0]["entry"]["score"]["mean"] > 0.3
        assert json.loads(host.run("host", "log", 1, "--json"))["ranked matches"].count("Listening on") == 2
        host.run("host", "withdraw", 1)
        until(lambda: not json.loads(host.run("host", "submissions", "--json"))[0]["image"])
    assert not leftovers(host.owner)


def test_killing_a_worker_and_the_scheduler_loses_nothing_and_gives_the_local_boards(pool, machines, tmp_path):
    (tmp_path / "suite.toml").write_text(SUITE.replace("seeds = 2", "seeds = 10"))
    command = *COMMAND, "run", "--suite=suite.toml", f"--scheduler={machines.address}", "--json"
    home, environment = tmp_path / ".oversight", os.environ | machines.tls
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE) as running:
        until(lambda: running.poll() is not None or len(stored(home)) >= 3, pause=0.01)
        machines.kill("docker")
        until(lambda: running.poll() is not None or len(stored(home)) >= 10, pause=0.01)
        machines.kill("scheduler")
        machines.kill("plain")  # a worker ends with its scheduler
        kept = stored(home)
        machines.scheduler()
        machines.worker("plain")
        printed, _ = running.communicate(timeout=240)
    assert running.returncode == 0
    assert len(kept) < len(stored(home)) == 20 + 40
    assert stored(home).items() > kept.items()
    local = run(tmp_path / "suite.toml", home=tmp_path / "local", workers=1)
    assert json.loads(printed) == local.model_dump(mode="json")
