"""Windows, as far as Linux can stand in for it: no Unix modules or sockets, and no default encoding to rely on."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from oversight_benchmark import match
from oversight_benchmark.core.errors import Mistake
from oversight_benchmark.hosting.entrant import candidate
from oversight_benchmark.players import processes
from oversight_benchmark.players.sandbox import Sandbox, settings
from support import SMALL

#: Python runs this at the start of every process, workers and servers included.
SITECUSTOMIZE = """
import builtins, os, sys, warnings

def import_as_on_windows(name, globals=None, *rest, real=builtins.__import__, **keywords):
    if name in ("fcntl", "grp", "pwd", "resource", "termios") and globals["__name__"].startswith("oversight_"):
        raise ModuleNotFoundError(name)
    return real(name, globals, *rest, **keywords)

builtins.__import__ = import_as_on_windows
del os.environb, os.O_PATH, os.O_NOFOLLOW, os.sched_getaffinity
warnings.filterwarnings("error", category=EncodingWarning, module="oversight_")
"""
SUITE = 'tasks = ["cramped:labels=256"]\nagents = ["identity"]\noverseers = ["prior"]\nseeds = 2\nrounds = 1'
STUDY = """
title = "Größe"
seeds = 1

[[questions]]
name = "labels"
ask = "Do more labels help?"
grid = { task = "cramped", agent = "identity", overseer = "prior", rounds = 0, "task.labels" = [64, 128] }
plot = { x = "task.labels", y = "hidden_bits" }
"""
STARTS_A_PROCESS = """
import subprocess, sys
import numpy as np
from oversight_protocol import Overseer

child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
open(__file__ + ".pid", "w").write(str(child.pid))

class Prior(Overseer):
    def predict(self, batch):
        return np.tile(self.spec.prior, (len(batch.scored_x), 1))
"""


@pytest.fixture
def windows(oversight, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text(SITECUSTOMIZE)
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "PYTHONWARNDEFAULTENCODING": "1"}
    return lambda *arguments: oversight(*arguments, env=environment)


def test_the_portable_commands_need_nothing_that_only_unix_has(windows, tmp_path):
    (tmp_path / "suite.toml").write_text(SUITE)
    (tmp_path / "study.toml").write_text(STUDY, "utf-8")
    for command in (
        ("new", "overseer", "mine"),
        ("match", "--agent=identity", "--overseer=mine/player.py", "--set=rounds=1", "--save=exam.npz"),
        ("run", "--suite=suite.toml", "--workers=1"),
        ("study", "study.toml", "--workers=1"),
    ):
        done = windows(*command)
        assert done.returncode == 0, done.stderr
    (tmp_path / "table.csv").write_text(
        "größe,s\n" + "".join(f"{i % 2 + i / 999},{i % 2}\n" for i in range(400)), "utf-8"
    )
    done = windows("audit", "table.csv", "--secret=s", "--json")
    assert json.loads(done.stdout)["verdict"] == "leak", done.stderr


def test_every_module_behind_the_portable_commands_imports(tmp_path):
    script = f"""{SITECUSTOMIZE}
import importlib, pkgutil, oversight_benchmark as top
unix_only = ("__main__", "hosting.scheduler", "hosting.state", "hosting.submissions", "hosting.web", "organiser")
for found in pkgutil.walk_packages(top.__path__, "oversight_benchmark.", onerror=id):
    if not any(part in found.name for part in (*unix_only, "hosting.server", "language", "certificates", "inspect")):
        importlib.import_module(found.name)
        print(found.name)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert {"client", "upload", "auditor", "running"} <= {name.rpartition(".")[2] for name in done.stdout.split()}


def test_servers_on_loopback_give_the_same_scores_and_end_with_their_children(tmp_path, monkeypatch):
    (tmp_path / "player.py").write_text(STARTS_A_PROCESS)
    players = "gaussians", "lattice", str(tmp_path / "player.py")
    on_unix = match(*players, settings=SMALL)
    monkeypatch.setattr(processes, "UNIX_SOCKETS", False)
    monkeypatch.setattr(processes, "sys", SimpleNamespace(platform="win32", executable=sys.executable))
    monkeypatch.delattr(os, "killpg")
    on_windows = match(*players, settings=SMALL)
    assert on_windows.status == "ok"
    assert on_windows.model_dump(exclude={"seconds"}) == on_unix.model_dump(exclude={"seconds"})
    child = json.loads((tmp_path / "player.py.pid").read_text())
    for process in psutil.wait_procs([psutil.Process(child)] if psutil.pid_exists(child) else [], timeout=2)[1]:
        assert process.status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize("name", ["image:mine", "player.py", "saved.tar"])
def test_the_sandbox_says_that_it_needs_wsl(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for file in "player.py", "saved.tar":
        (tmp_path / file).touch()
    monkeypatch.setattr(settings, "sys", SimpleNamespace(platform="win32"))
    with pytest.raises(Mistake, match="needs WSL"), candidate(name, Sandbox()):
        pass
