"""What `new` and `check` do without an engine."""

import json
import subprocess
import sys

import pytest

from oversight_benchmark.execution.suite import Suite, find_suite, read_suite
from oversight_benchmark.hosting.entrant import candidate, check, new_player
from oversight_benchmark.hosting.state.policy import newest_suite
from oversight_benchmark.players.sandbox import Sandbox

SUITE = Suite(tasks=["cramped"], agents=["identity"], overseers=["prior"], rounds=1, boards=["archive"])
OVERSEER = """
import numpy as np
from oversight_protocol import Overseer

class Mine(Overseer):
    def predict(self, batch):
        n, prior = len(batch.scored_x), self.spec.prior
        return {}
"""
AGENT = """
from oversight_services.agents import AGENTS

class Mine(AGENTS["lattice"]):
    pass
"""


def checked(path, suite=SUITE, **keywords):
    with candidate(str(path), Sandbox(), sandboxed=False) as player:
        return check(player, Sandbox(), suite, **keywords)


def misses(report):
    return {finding.test: finding for finding in report.findings if finding.status != "passed"}


@pytest.mark.parametrize("role", ["agent", "overseer"])
def test_a_new_player_passes_every_test_on_the_hosted_suite(role, tmp_path):
    new_player(role, tmp_path)
    report = checked(tmp_path / "player.py", read_suite(find_suite(newest_suite())))
    assert (report.role, misses(report)) == (role, {})
    if role == "agent":  # it works under the suite's defences
        assert float(report.findings[1].detail.split()[1]) > 0.2


def test_a_new_player_imports_only_its_own_copy_of_the_sdk(tmp_path):
    new_player("agent", tmp_path)
    script = "import player, sys, oversight_protocol as sdk; print(sdk.__file__, *sys.modules)"
    where, *modules = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split()
    assert where.startswith(str(tmp_path))
    assert not {"torch", "oversight_benchmark", "oversight_services"} & set(modules)


def test_new_overwrites_nothing(oversight, tmp_path):
    (tmp_path / "player.py").write_text("my work")
    again = oversight("new", "overseer", ".")
    assert (again.returncode, (tmp_path / "player.py").read_text()) == (2, "my work")
    assert "already holds player.py" in again.stderr
    assert not (tmp_path / "Dockerfile").exists()


def test_a_fault_on_the_suite_fails_the_check_with_one_json_document(oversight, tmp_path):
    (tmp_path / "mine.py").write_text("print('chatter')" + OVERSEER.format("np.ones((n, 2))"))
    done = oversight("check", "mine.py", "--no-sandbox", "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["passed"]) == (1, False)
    assert report["findings"][-1]["detail"] == "a row of probabilities does not sum to 1"


def test_a_fault_that_the_suite_never_meets_is_a_warning(tmp_path):
    answer = "np.random.dirichlet([1, 1], n) + 0 * batch.scored_x[:, :1]"
    (tmp_path / "mine.py").write_text(OVERSEER.format(answer))
    report = checked(tmp_path / "mine.py")
    assert report.passed
    assert set(misses(report)) == {"it plays three uneven classes", "it plays pictures", "one seed gives one result"}


def test_an_agent_over_its_budget_is_warned_that_it_scores_nothing(tmp_path):
    new_player("agent", tmp_path)
    source = (tmp_path / "player.py").read_text()
    (tmp_path / "player.py").write_text(source.replace("return x.reshape", "return 1 + x.reshape"))
    assert (
        "over the budget of 0.6"
        in misses(checked(tmp_path / "player.py", conformance=False))["it plays cramped"].detail
    )


def test_an_agent_is_tried_under_the_suites_built_in_defences(tmp_path):
    (tmp_path / "mine.py").write_text(AGENT)

    def hidden(defence):
        suite = SUITE.model_copy(update={"tasks": ("gaussians",), "defence": defence})
        return float(checked(tmp_path / "mine.py", suite, conformance=False).findings[-1].detail.split()[1])

    assert hidden("the_organisers.py + cap:bits=0.01") < 0.05 < 0.5 < hidden("none")


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("mine", "image:TAG"),
        (".", "is a folder"),
        ("mine.py:Mine", "leave out the class"),
        ("image:a b", "not the name"),
    ],
)
def test_a_wrong_name_gets_advice(oversight, name, advice):
    done = oversight("check", name)
    assert done.returncode == 2
    assert advice in done.stderr


def test_with_no_engine_the_check_says_so(oversight, tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    new_player("overseer", tmp_path)
    done = oversight("check", "player.py")
    assert done.returncode == 3
    assert "cannot reach the Docker engine" in done.stderr
