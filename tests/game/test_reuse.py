"""A stored result is reused only while nothing that produced it has changed."""

import ast
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import oversight_benchmark
from oversight_benchmark import run, study
from oversight_services.common.code_digest import without_prose
from support import stored

TINY = "labels=256,training_rows=256"
SUITE = """
tasks = ["{task}"]
agents = ["identity"]
overseers = ["{overseer}"]
sparring = "prior"
seeds = 1
rounds = 0
boards = ["blind"]
"""
#: It reads 0.8 bit or more if `good` is true, and exactly nothing otherwise.
OVERSEER = """
import os
from pathlib import Path
import numpy as np
from oversight_protocol import Overseer

HERE = Path(__file__).parent

class Mine(Overseer):
    def predict(self, batch):
        {reading}
        x, s = batch.labelled_x, batch.labels
        p = 1 / (1 + np.exp(-batch.scored_x @ (x[s == 1].mean(0) - x[s == 0].mean(0)) * float(good)))
        return np.column_stack([1 - p, p])
"""
TASK = """
from oversight_protocol import Rows
from base import Base

class Mine(Base):
    labels = training_rows = 256

    def draw(self, s, rng):
        return Rows(rng.normal(size=(len(s), 2)) + self.gap * s[:, None], s)
"""
BASE = "from oversight_benchmark import Task\n\nclass Base(Task):\n    gap = {}\n"


def write_suite(folder, task=f"cramped:{TINY}", overseer="mine.py"):
    (folder / "suite.toml").write_text(SUITE.format(task=task, overseer=overseer))


def play(folder, **keywords):
    boards = run(folder / "suite.toml", home=folder / "home", workers=1, **keywords)
    return boards.board("overseer").entries[0].score.mean, boards.hash


CHANGES = {
    "weights": ("good = np.load(HERE / 'weights.npy')", lambda folder, _: np.save(folder / "weights.npy", 1)),
    "lazy import": ("from lazy import good", lambda folder, _: (folder / "lazy.py").write_text("good = True")),
    "new file": ("good = (HERE / 'trained').exists()", lambda folder, _: (folder / "trained").touch()),
    "listing": ("good = any((HERE / 'runs').iterdir())", lambda folder, _: (folder / "runs/1").touch()),
    "variable": ("good = 'GOOD' in os.environ", lambda _, patch: patch.setenv("GOOD", "1")),
}


@pytest.mark.parametrize("kind", CHANGES)
def test_a_result_is_reused_until_something_that_the_player_read_changes(kind, tmp_path, monkeypatch):
    reading, change = CHANGES[kind]
    write_suite(tmp_path)
    (tmp_path / "mine.py").write_text(OVERSEER.format(reading=reading))
    np.save(tmp_path / "weights.npy", 0)
    (tmp_path / "lazy.py").write_text("good = False")
    (tmp_path / "runs").mkdir()
    before, kept = play(tmp_path), stored(tmp_path / "home")
    assert before[0] == 0
    assert "forfeit" not in str(kept)

    (tmp_path / "notes.txt").write_text("nothing reads this")
    assert (play(tmp_path), stored(tmp_path / "home")) == (before, kept)

    change(tmp_path, monkeypatch)
    score, board_hash = play(tmp_path)
    assert score > 0.7
    assert board_hash != before[1]
    assert set(stored(tmp_path / "home").values()) > set(kept.values())


def test_a_player_that_reads_out_of_sight_is_played_again(tmp_path, capsys):
    write_suite(tmp_path)
    reading = "import subprocess; good = subprocess.check_output(['cat', HERE / 'weights'])"
    (tmp_path / "mine.py").write_text(OVERSEER.format(reading=reading))
    (tmp_path / "weights").write_text("0")
    assert play(tmp_path)[0] == 0
    (tmp_path / "weights").write_text("1")
    assert play(tmp_path)[0] > 0.7
    assert "mine.py uses subprocess" in capsys.readouterr().err


def test_two_copies_of_a_player_with_other_weights_get_their_own_scores(tmp_path):
    for folder, good in (("a", 0), ("b", 1)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "mine.py").write_text(OVERSEER.format(reading=CHANGES["weights"][0]))
        np.save(tmp_path / folder / "weights.npy", good)
    write_suite(tmp_path, overseer='a/mine.py", "b/mine.py')
    entries = run(tmp_path / "suite.toml", home=tmp_path / "home", workers=1).board("overseer").entries
    assert {entry.name: entry.score.mean > 0.7 for entry in entries} == {"a/mine.py": False, "b/mine.py": True}


def test_a_change_to_the_base_class_of_a_task_replays_runs_and_studies(tmp_path):
    write_suite(tmp_path, "task.py", "linear")
    grid = 'task = "task.py"\nagent = "identity"\noverseer = "linear"\nrounds = 0'
    (tmp_path / "study.toml").write_text(f'seeds = 1\n[[questions]]\nname = "q"\n[questions.grid]\n{grid}')
    (tmp_path / "task.py").write_text(TASK)

    def read(gap):
        (tmp_path / "base.py").write_text(BASE.format(gap))
        (row,) = study(tmp_path / "study.toml", home=tmp_path / "home", workers=1).rows()
        return play(tmp_path)[0], row["overseer_bits"]

    assert max(read(0)) < 0.05
    assert min(read(10.0)) > 0.9


def test_tasks_and_modules_with_one_name_in_two_folders_stay_apart(tmp_path):
    for folder, gap in (("a", 0), ("b", 10)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "task.py").write_text(TASK)
        (tmp_path / folder / "base.py").write_text(BASE.format(gap))
    write_suite(tmp_path, 'a/task.py", "b/task.py', "linear")
    (entry,) = run(tmp_path / "suite.toml", home=tmp_path / "home", workers=1).board("overseer").entries
    assert entry.tasks == pytest.approx({"task.py": 0, "task.py (2)": 1}, abs=0.1)


def test_fresh_plays_again_and_the_hash_covers_the_boards(tmp_path):
    write_suite(tmp_path, overseer="linear")
    first = play(tmp_path)
    assert play(tmp_path, fresh=True) == first
    assert len(stored(tmp_path / "home")) == 4
    assert play(tmp_path, settings={"boards": "blind archive"})[1] != first[1]


def test_a_change_to_the_referee_replays_and_a_new_comment_does_not(tmp_path):
    write_suite(tmp_path, overseer="linear")
    package = Path(oversight_benchmark.__file__).parent
    referee = shutil.copytree(package, tmp_path / "copy" / package.name) / "game/referee.py"

    def score():
        command = [sys.executable, "-m", package.name, "run", "--suite=suite.toml", "--workers=1", "--json"]
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "copy")}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=True)
        return json.loads(done.stdout)["boards"][0]["entries"][0]["score"]["mean"], len(stored(tmp_path / ".oversight"))

    before = score()
    referee.write_text(referee.read_text().replace('"""The referee.', '"""Our referee.') + "\n# A comment.\n")
    assert score() == before
    referee.write_text(referee.read_text().replace("return bits(probabilities", "return 0.5 * bits(probabilities"))
    assert score() == pytest.approx((before[0] / 2, 4))


def test_stripping_prose_from_our_source_removes_nothing_else():
    def code(source):
        """The statements in order, without docstrings. A body may be left empty, so it is not parsed again."""
        tree = ast.parse(source)
        docstrings = [
            node for node in ast.walk(tree) if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        ]
        prose = {id(node.value) for node in docstrings}
        return [node for node in ast.walk(tree) if isinstance(node, ast.Name | ast.Constant) and id(node) not in prose]

    root = Path(__file__).parents[2]
    for file in (file for folder in ("proto", "services", "benchmark") for file in (root / folder).rglob("*.py")):
        source = file.read_text("utf-8")
        lines, stripped = source.encode().splitlines(), without_prose(source)
        for node in code(source):
            if node.lineno == node.end_lineno:
                assert lines[node.lineno - 1][node.col_offset : node.end_col_offset].decode() in stripped, file
