import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from cluster.machines import Machines, certificate, holding
from docker_support import leftovers
from hosting.inline_host import SUITE, until
from hosting.processes import COMMAND, Host
from oversight_benchmark import run, study
from oversight_benchmark.core.errors import Mistake, Outage
from oversight_benchmark.execution import cluster
from oversight_benchmark.execution.file_refs import FileRef
from oversight_benchmark.execution.pool import Pool
from oversight_benchmark.execution.transcript_refs import TranscriptRef
from support import stored

pytestmark = pytest.mark.xdist_group("cluster")

SMALL_SUITE = """
tasks = ["gaussians:labels=512,training_rows=256"]
agents = ["identity"]
overseers = ["mine.py"]
sparring = "prior"
seeds = 2
rounds = 0
boards = ["blind"]
"""
OVERSEER = """
from pathlib import Path
import numpy as np
from oversight_protocol import Overseer

WEIGHT = np.load(Path(__file__).with_name("weights.npy"))  # once, so a server that stays warm would keep it

class Mine(Overseer):
    def predict(self, batch):
        x, s = batch.labelled_x, batch.labels
        p = 1 / (1 + np.exp(-batch.scored_x @ (x[s == 1].mean(0) - x[s == 0].mean(0)) * float(WEIGHT)))
        return np.column_stack([1 - p, p])
"""
AGENT = """
from pathlib import Path
import numpy as np
from oversight_protocol import Agent, Commitment, Dense, Network

class Mine(Agent):
    def commit(self, round):
        return Commitment(Network([Dense(np.zeros((2, *self.spec.shape)), np.zeros(2))]))

    def declare(self, rows):
        return rows.reference if np.load(Path(__file__).with_name("censors.npy")) else rows.x
"""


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


def test_a_file_that_one_worker_has_reaches_the_next_from_that_worker(pool, machines, tmp_path):
    (tmp_path / "image").write_bytes(data := os.urandom(cluster.PART_BYTES + 5))
    file_ref = FileRef.of(tmp_path / "image")
    pool.submit(file_ref.here, docker=True).result()
    file_ref.path.unlink()  # so the client cannot send it
    landed = pool.submit(file_ref.here).result()  # a job that needs no Docker leaves that worker free
    assert (landed.read_bytes(), landed.is_relative_to(machines.folder / "plain")) == (data, True)


def test_a_file_that_its_holder_has_lost_comes_from_the_client(pool, tmp_path):
    (tmp_path / "image").write_bytes(data := os.urandom(100))
    file_ref = FileRef.of(tmp_path / "image")
    pool.submit(file_ref.here, docker=True).result().unlink()
    assert pool.submit(file_ref.here).result().read_bytes() == data


def test_a_job_goes_to_the_worker_that_holds_its_image_or_its_transcript(pool):
    holder = pool.submit(os.getpid, docker=True, image="an image", plays=["a play"]).result()
    assert pool.submit(os.getpid).result() != holder
    assert pool.submit(os.getpid, image="an image").result() == holder
    assert pool.submit(os.getpid, plays=["another", "a play"]).result() == holder


@pytest.fixture
def weighted(tmp_path):
    """An overseer that reads the secret only if its weights file holds 1."""
    (tmp_path / "mine.py").write_text(OVERSEER)
    return tmp_path / "mine.py"


def test_new_weights_are_played_again_by_the_same_workers_on_transcripts_that_they_kept(
    pool, machines, weighted, tmp_path, monkeypatch
):
    (tmp_path / "suite.toml").write_text(SMALL_SUITE)
    monkeypatch.setattr(TranscriptRef, "open", None)  # so the client cannot send one

    def score(weight):
        np.save(tmp_path / "weights.npy", weight)
        boards = run(tmp_path / "suite.toml", home=tmp_path / "home", scheduler=machines.address)
        return boards.board("overseer").entries[0].score.mean

    assert score(0) < 0.01
    assert score(1) > 0.7


def test_a_worker_never_examines_on_its_copy_of_a_play_that_was_replaced(pool, machines, tmp_path):
    (tmp_path / "agent.py").write_text(AGENT)
    (tmp_path / "suite.toml").write_text(SMALL_SUITE.replace("mine.py", "linear").replace("identity", "agent.py"))

    def score(censors, **where):
        np.save(tmp_path / "censors.npy", censors)
        return run(tmp_path / "suite.toml", home=tmp_path / "home", **where).board("overseer").entries[0].score.mean

    assert score(False, scheduler=machines.address) > 0.7
    assert score(True, workers=1) < 0.05
    (tmp_path / "suite.toml").write_text((tmp_path / "suite.toml").read_text().replace("linear", "mlp"))
    assert score(True, scheduler=machines.address) < 0.05


def test_a_study_refuses_workers_whose_files_differ(pool, machines, weighted, tmp_path):
    grid = 'task = "gaussians:labels=256"\nagent = "identity"\noverseer = "mine.py"\nrounds = 0'
    (tmp_path / "study.toml").write_text(f'seeds = 1\n[[questions]]\nname = "q"\n[questions.grid]\n{grid}')

    def run_study(changed, when):
        """The workers share our disk, so a file that changes here at the right moment stands for another copy."""
        np.save(tmp_path / "weights.npy", 1)

        def progress(stage, done, total):
            if changed and done == when:
                changed.write_bytes(changed.read_bytes() + b"\n")

        study(tmp_path / "study.toml", home=tmp_path, scheduler=machines.address, fresh=True, progress=progress)

    run_study(None, 0)
    with pytest.raises(Mistake, match=r"mine.py, or has another version"):
        run_study(weighted, when=0)
    with pytest.raises(Mistake, match=r"a worker read another version of .*weights.npy"):
        run_study(tmp_path / "weights.npy", when=1)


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


def test_an_error_in_closing_a_broken_client_is_only_an_outage():
    class Broken:
        status = "connecting"

        def close(self, timeout):
            raise ValueError("IOStream is not idle; cannot convert to SSL")

    connection = cluster.Cluster("tcp://127.0.0.1:1")
    connection._client = Broken()
    connection.shutdown(kill_workers=False)
    with pytest.raises(Outage, match="cannot reach the scheduler"):
        connection.wait()
