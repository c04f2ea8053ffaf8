"""Installed outside the checkout, the package must bring its data, suites and templates."""

import json
import os
import shutil
import site
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SUITE = """
tasks = ["adult:labels=64,training_rows=128", "stamps:labels=64,training_rows=128"]
agents = ["identity"]
overseers = ["linear"]
seeds = 1
rounds = 1
"""


def call(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_run_works_once_installed(source, tmp_path):
    copy, environment, offline = (
        tmp_path / "copy",
        tmp_path / "env",
        ["--no-deps", "--no-build-isolation", "--no-index"],
    )
    for folder in "proto", "services", "benchmark":
        shutil.copytree(ROOT / folder, copy / folder)
    for file in "pyproject.toml", "README.md", "LICENSE", ".gitignore":
        shutil.copy(ROOT / file, copy)
    if source == "wheel":
        call(sys.executable, "-m", "pip", "wheel", *offline, "--wheel-dir", tmp_path, copy)
        [wanted] = tmp_path.glob("*.whl")
    else:
        git = "git", "-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"
        for command in ["init"], ["add", "."], ["commit", "-m", "all"]:
            call(*git, *command, cwd=copy)
        wanted = f"git+{copy.as_uri()}"

    # The libraries are borrowed as a plain path, which leaves out the link to the checkout.
    call(sys.executable, "-m", "venv", "--without-pip", environment)
    [packages] = environment.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    python, clean = (
        environment / "bin/python",
        {name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
    )
    call(python, "-m", "pip", "install", "--ignore-installed", *offline, wanted, env=clean)
    shutil.rmtree(copy)

    (tmp_path / "suite.toml").write_text(SUITE)
    command, there = environment / "bin/oversight", {"cwd": tmp_path, "env": clean}
    assert str(environment) in call(python, "-c", "import oversight_benchmark as b; print(b.__file__)", **there)
    boards = json.loads(call(command, "run", "--suite", "suite.toml", "--workers", 1, "--json", **there))["boards"]
    assert boards[0]["entries"][0]["rank"] == 1
    assert (tmp_path / ".oversight/suite.html").stat().st_size > 10_000
    listed = json.loads(call(command, "list", "--json", **there))
    assert "quick" in listed["suites"]
    assert "entropy" in listed["studies"]
