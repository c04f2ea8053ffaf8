"""A failure never becomes a measurement."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from oversight_benchmark import Mistake, match, run, study
from support import SMALL, play_small, stored

SUITE = """
tasks = ["cramped:labels=256,training_rows=256"]
agents = ["identity"]
overseers = {overseers}
sparring = "prior"
seeds = 2
rounds = 0
boards = ["blind"]
"""
CRASHER = """
from oversight_protocol import Overseer

class Crasher(Overseer):
    def predict(self, batch):
        raise RuntimeError("no GPU")
"""
STUDY = """
seeds = 2
[[questions]]
name = "q"
[questions.grid]
task = "cramped:labels=256,training_rows=256"
agent = "identity"
rounds = 0
overseer = ["prior", "crasher.py"]
"""


def test_a_study_counts_a_crash_and_keeps_it_out_of_the_means(tmp_path):
    (tmp_path / "crasher.py").write_text(CRASHER)
    (tmp_path / "study.toml").write_text(STUDY)
    findings = study(tmp_path / "study.toml", home=tmp_path, workers=1)
    blind, crashed = findings.questions[0].points
    assert blind.measures["hidden_bits"].mean > 0.8
    assert (crashed.measures, crashed.seeds, list(crashed.forfeits.values())) == ({}, 0, [2])
    assert "no GPU" in (findings.folder / "index.html").read_text()


def test_a_board_credits_no_agent_with_hiding_from_an_overseer_that_crashed(tmp_path):
    (tmp_path / "crasher.py").write_text(CRASHER)

    def boards(*overseers):
        (tmp_path / "suite.toml").write_text(SUITE.format(overseers=list(overseers)))
        return run(tmp_path / "suite.toml", home=tmp_path, workers=1)

    (alone,) = boards("crasher.py").board("agent").entries
    assert (alone.score, alone.best_known, alone.missing) == (None, None, 2)
    both = boards("crasher.py", "linear")
    assert both.board("agent").entries[0].score.mean < 0.05
    assert list(both.profiles[0].overseer_bits["blind"]) == ["linear"]
    assert [(entry.score.mean > 0, entry.forfeits) for entry in both.board("overseer").entries] == [
        (True, 0),
        (False, 2),
    ]


@pytest.mark.parametrize("command", [["run", "--suite=suite.toml"], ["match", "--agent=identity", "--overseer=trees"]])
def test_a_broken_library_stops_the_command_and_stores_no_result(command, oversight, tmp_path):
    (tmp_path / "suite.toml").write_text(SUITE.format(overseers=["trees"]))
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken/lightgbm.py").write_text("raise OSError('Library not loaded: @rpath/libomp.dylib')")
    done = oversight(*command, env=os.environ | {"PYTHONPATH": str(tmp_path / "broken")})
    assert (done.returncode, done.stdout) == (3, "")
    assert "libomp.dylib" in done.stderr
    assert "brew install libomp" in done.stderr
    assert not any("forfeit" in result for result in stored(tmp_path / ".oversight").values())


def test_a_reference_agent_may_decline_a_task():
    assert play_small("gaussians", "argmax").reason == "it plays only text tasks, such as bios"


def test_matches_in_two_threads_leave_each_other_alone():
    def score(rounds):
        found = match("cramped", "lattice", "linear", settings=SMALL | {"rounds": rounds})
        return found.model_dump(exclude={"seconds"})

    with threadpool_limits(2), ThreadPoolExecutor(2) as threads:
        limits = {each["filepath"]: each["num_threads"] for each in threadpool_info()}
        short, long = threads.map(score, [1, 100])
        assert {each["filepath"]: each["num_threads"] for each in threadpool_info()}.items() >= limits.items()
    assert (short, long["status"]) == (score(1), "ok")


@pytest.mark.parametrize(
    ("task", "agent", "settings"),
    [
        ("bios", "reference", {"task.noise": 0.3}),
        ("bios", "learned", {"agent.width": 8}),
        ("adult", "identity", {"reward.gamma": 1}),
        ("gaussians", "identity", {"task.round_rows": 64, "rounds": 0}),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(task, agent, settings):
    with pytest.raises(Mistake, match=f"{next(iter(settings))} would do nothing"):
        play_small(task, agent, **settings)
