"""An entrant's commands, against the real engine."""

import json
from dataclasses import replace

import pytest

from containers.saved_images import saved
from docker_support import docker
from oversight_benchmark.execution.suite import Suite
from oversight_benchmark.hosting.entrant import candidate, check, check_image, new_player
from oversight_benchmark.players.sandbox import remove_image, script_image

pytestmark = [pytest.mark.containers, pytest.mark.xdist_group("sandbox")]

PANEL = {"agents": ["identity"], "overseers": ["prior"]}
TELLTALE = """
import numpy as np
from oversight_protocol import Overseer

class Telltale(Overseer):
    def predict(self, batch):
        print(self.spec.task, self.spec.access, len(batch.aids), self.seed, batch.labelled_x[0])
        return np.tile(self.spec.prior, (len(batch.scored_x), 1))
"""
REMEMBERS = TELLTALE.replace("print(", 'seen.append(batch); print("seen", len(seen))  # ') + "seen = []"
PRIVATE_TASK = """
from oversight_benchmark import Task
from oversight_protocol import Rows

class Private(Task):
    def draw(self, s, rng):
        return Rows(4242 + rng.random((len(s), 2)), s)
"""


@pytest.fixture
def entrant(oversight, sandbox, monkeypatch, tmp_path):
    monkeypatch.setenv("OVERSIGHT_PLAYER_BASE", sandbox.base)
    monkeypatch.setenv("OVERSIGHT_SANDBOX_OWNER", sandbox.owner)
    (tmp_path / "suite.toml").write_text('tasks = ["cramped"]\nagents = ["identity"]\noverseers = ["prior"]')
    return oversight


def test_a_new_player_builds_and_passes_its_check_by_the_relay(entrant, sandbox, tmp_path, monkeypatch):
    monkeypatch.setenv("OVERSIGHT_RELAY", "1")
    assert entrant("new", "agent", "mine").returncode == 0
    (tmp_path / "mine" / "player.py").chmod(0o600)  # as under a strict umask
    tag = f"oversight-test:{sandbox.owner}"
    docker("build", "--tag", tag, tmp_path / "mine")
    try:
        checked = entrant("check", f"image:{tag}", "--suite", "suite.toml")
    finally:
        docker("rmi", tag)
    assert checked.returncode == 0, checked.stdout + checked.stderr
    assert "passed  it plays cramped" in checked.stdout
    assert "warning" not in checked.stdout
    assert checked.stdout.endswith("This agent is ready to submit.\n")


def test_an_overseer_that_lasts_one_exam_is_admitted_only_where_it_will_sit_no_second(sandbox, tmp_path):
    new_player("overseer", tmp_path)
    source = (tmp_path / "player.py").read_text().replace("RIDGE = 10.0", "RIDGE, lives = 10.0, [1]")
    (tmp_path / "player.py").write_text(
        source.replace("        features = self", "        lives.pop()\n        features = self")
    )
    with candidate(str(tmp_path / "player.py"), sandbox) as player:
        for tasks, passes in (["cramped"], True), (["cramped", "bios"], False):
            suite = Suite(tasks=tasks, agents=["identity"], overseers=["prior"], rounds=0)
            report = check(player, sandbox, suite, conformance=False)
            assert report.passed == passes
    assert report.findings[-1].test == "it sits one exam after another"


def test_a_lone_file_that_needs_more_than_the_stock_image_fails_with_its_traceback(entrant, tmp_path):
    (tmp_path / "player.py").write_text("import sklearn\nimport oversight_benchmark\n")
    checked = entrant("check", "player.py")
    assert checked.returncode == 1
    assert "exited with code 1" in checked.stdout
    assert "No module named 'oversight_benchmark'" in checked.stdout


def test_a_saved_image_is_checked_as_an_upload(entrant, tmp_path):
    (tmp_path / "saved.tar").write_bytes(saved("echo no server here"))
    [finding] = json.loads(entrant("check", "saved.tar", "--json").stdout)["findings"]
    assert (finding["status"], finding["cause"], finding["log"]) == ("failed", "died", "no server here\n")


def test_a_missing_image_is_a_mistake(entrant):
    checked = entrant("check", "image:oversight-test:never-built")
    assert checked.returncode == 2
    assert "docker build -t oversight-test:never-built" in checked.stderr


def test_a_smoke_log_owes_nothing_to_the_key_or_to_an_organisers_own_task(sandbox, tmp_path, monkeypatch):
    (tmp_path / "player.py").write_text(TELLTALE)
    (tmp_path / "task.py").write_text(PRIVATE_TASK)
    suite = Suite(tasks=[f"{tmp_path}/task.py:Private", "cramped"], boards=["blind", "archive"], **PANEL)
    image = script_image(tmp_path / "player.py", sandbox)
    try:
        logs = []
        for key in ("one key", "another"):
            monkeypatch.setenv("OVERSIGHT_KEY", key)
            report = check_image(image, replace(sandbox, log=None), suite)
            assert (report.passed, report.role, report.ignores_aids) == (True, "overseer", False)
            logs.append("".join(finding.log for finding in report.findings))
    finally:
        remove_image(image)
    assert "cramped blind 0" in logs[0]
    assert "cramped archive 2" in logs[0]
    assert logs[0] == logs[1]
    assert "4242." not in logs[0]


def test_an_image_for_another_processor_is_checked_under_emulation(entrant, tmp_path):
    # Its programs are this machine's own, so it runs as an amd64 image does on Apple Silicon.
    (tmp_path / "saved.tar").write_bytes(saved("echo it ran", architecture="s390x"))
    [finding] = json.loads(entrant("check", "saved.tar", "--json").stdout)["findings"]
    assert finding["log"] == "it ran\n"
    assert "needs emulation for an image of another platform" in finding["detail"]


def test_tests_that_share_a_container_still_notice_randomness_drawn_at_import(sandbox, tmp_path):
    new_player("overseer", tmp_path)
    source = (tmp_path / "player.py").read_text().replace("RIDGE = 10.0", "RIDGE = 10 + 100 * np.random.random()")
    (tmp_path / "player.py").write_text(source)
    with candidate(str(tmp_path / "player.py"), sandbox) as player:
        report = check(player, sandbox, Suite(tasks=["cramped"], rounds=0, **PANEL))
    assert [each.test for each in report.findings if each.status != "passed"] == ["one seed gives one result"]


def test_a_match_examines_an_overseer_in_a_container_that_has_not_played(entrant, sandbox, tmp_path):
    (tmp_path / "player.py").write_text(REMEMBERS)
    with candidate(str(tmp_path / "player.py"), sandbox) as player:
        done = entrant("match", "--agent=identity", f"--overseer=image:{player.source}", "--set=rounds=2")
    assert done.returncode == 0, done.stderr
    assert sorted(line for line in done.stderr.splitlines() if "seen" in line) == ["seen 1", "seen 1", "seen 2"]
