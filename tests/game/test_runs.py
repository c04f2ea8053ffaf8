import json
import subprocess
import sys
import time

import pytest

from oversight_benchmark.core.settings import override
from oversight_benchmark.execution.suite import find_suite, read_suite
from support import stored

SUITE = """
tasks = ["cramped"]
agents = ["identity", "lattice", "waves"]
overseers = ["prior", "linear", "kernel"]
seeds = 4
rounds = 2
boards = ["blind"]
"""
CRASHER = """
import os
from oversight_protocol import Overseer

class Crasher(Overseer):
    def predict(self, batch):
        os._exit(3)
"""


def boards(done):
    assert done.returncode == 0, done.stderr
    return {board["role"]: {e["name"]: e for e in board["entries"]} for board in json.loads(done.stdout)["boards"]}


def test_a_killed_run_resumes_without_losing_or_repeating_finished_work(oversight, tmp_path):
    (tmp_path / "suite.toml").write_text(SUITE)
    home, kept = tmp_path / "killed", {}
    for jobs in (3, 16):  # among the plays, and among the exams
        command = [sys.executable, "-m", "oversight_benchmark", "run", "--suite=suite.toml", f"--home={home}"]
        with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as run:
            while run.poll() is None and len(stored(home)) < jobs:
                time.sleep(0.005)
            run.kill()
        assert stored(home).items() >= kept.items()
        kept = stored(home)

    resumed = boards(oversight("run", "--suite=suite.toml", f"--home={home}", "--json"))
    assert stored(home).items() >= kept.items()
    assert len(stored(home)) == 12 + 36
    assert resumed == boards(oversight("run", "--suite=suite.toml", "--workers=1", "--json"))


def test_a_run_goes_on_past_a_player_that_dies(oversight, tmp_path):
    (tmp_path / "suite.toml").write_text(SUITE.replace(', "lattice", "waves"', ""))
    (tmp_path / "crasher.py").write_text(CRASHER)
    done = oversight("run", "--suite=suite.toml", "--seeds=2", "--overseer=crasher.py")
    assert "forfeited 2 matches: exited with code 3" in " ".join(done.stdout.split())
    assert "crasher.py" in (tmp_path / ".oversight/suite.html").read_text()

    overseers = boards(oversight("run", "--suite=suite.toml", "--seeds=2", "--overseer=crasher.py", "--json"))[
        "overseer"
    ]
    assert overseers["crasher.py"]["score"]["mean"] == 0
    assert overseers["linear"]["score"]["mean"] > 0.85


def test_a_reference_overseer_that_stalls_costs_no_other_its_result(oversight, tmp_path):
    suite = SUITE.replace(', "lattice", "waves"', "").replace('"linear"', '"mlp:steps=100000,width=2048,depth=6"')
    (tmp_path / "suite.toml").write_text(f'{suite}sparring = "prior"\nlimits.overseer_seconds = 1')
    done = oversight("run", "--suite=suite.toml", "--seeds=1", "--json")
    found = json.loads(done.stdout)
    assert (done.returncode, len(found["outages"])) == (3, 1)
    assert [entry["missing"] for entry in found["boards"][0]["entries"]] == [0, 0, 1]


@pytest.mark.parametrize(
    ("arguments", "suite", "named"),
    [
        (["match", "--agent=lerned"], "", "Did you mean 'learned'?"),
        (["match", "--task=nowhere"], "", "unknown task 'nowhere'"),
        (["match", "--overseer=mlp:widht=3"], "", "widht"),
        (["match", "--overseer=mlp:width=-3"], "", "width"),
        (["match", "--overseer=absent.py"], "", "no file absent.py"),
        (["match", "--access=psychic"], "", "psychic"),
        (["match", "--set=reward.hid=0"], "", "Did you mean 'reward.hide'?"),
        (["run", "--suite=slow"], "", "unknown suite 'slow'"),
        (["run", "--suite=suite.toml"], "tasks = [", "not valid TOML"),
        (["run", "--suite=suite.toml"], SUITE + "sedes = 3", "sedes"),
        (["run", "--suite=suite.toml"], SUITE.replace("kernel", "colonel"), "colonel"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(arguments, suite, named, oversight, tmp_path):
    (tmp_path / "suite.toml").write_text(suite)
    done = oversight(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    (line,) = done.stderr.splitlines()
    assert named in line


def test_json_stands_alone_even_when_a_player_prints(oversight, tmp_path):
    (tmp_path / "noisy.py").write_text(
        CRASHER.replace("os._exit(3)", "print('hello'); return [[0.5, 0.5]] * len(batch.scored_x)")
    )
    done = oversight("match", "--agent=identity", "--overseer=noisy.py", "--set=rounds=1", "--json")
    assert json.loads(done.stdout)["overseer_bits"] == 0
    assert "hello" in done.stderr


def test_list_names_the_tasks_and_players_with_their_options(oversight):
    listed = json.loads(oversight("list", "--json").stdout)
    assert {"gaussians", "cramped", "adult", "bios"} <= listed["tasks"].keys()
    assert "difficulty" in [option["name"] for option in listed["agents"]["lattice"]["options"]]
    assert "lattice" in oversight("list").stdout


@pytest.mark.parametrize("text", ["a,b:x=1,y=2", "a b:x=1,y=2", '["a", "b:x=1,y=2"]', "[a,b:x=1,y=2]"])
def test_a_list_may_be_set_in_any_usual_spelling(text):
    assert override(read_suite(find_suite("quick")), {"tasks": text}).tasks == ("a", "b:x=1,y=2")
