"""What scripts/host.sh passes to the runner's container, seen by a program that takes the place of `docker`."""

import os
import subprocess

import pytest

from hosting.deployment import ROOT

DOCKER = """#!/bin/sh
if [ "$2" = ps ]; then echo running; exit; fi
shift 6
printf '%s|' "$@"
cat
"""


@pytest.mark.parametrize(
    ("arguments", "passed"),
    [
        (["enrol", "my roster.csv", "--dry-run"], "enrol|-|--dry-run|the file"),
        (["enrol", "--dry-run", "my roster.csv"], "enrol|--dry-run|-|the file"),
        (["enrol", "--by", "Team name", "my roster.csv", "--json"], "enrol|--by|Team name|-|--json|the file"),
        (["enrol", "--by=name", "my roster.csv"], "enrol|--by=name|-|the file"),
        (["restore", "--home", "/data", "my roster.csv"], "restore|--home|/data|-|the file"),
        (["enrol", "--by", "name", "-"], "enrol|--by|name|-|the input"),
        (["enrol", "--help"], "enrol|--help|the input"),
        (["rename", "my roster.csv", "Bo"], "rename|my roster.csv|Bo|the input"),
    ],
)
def test_a_roster_or_backup_goes_in_on_standard_input_wherever_it_is_named(arguments, passed, tmp_path):
    (tmp_path / "my roster.csv").write_text("the file")
    (tmp_path / "docker").write_text(DOCKER)
    (tmp_path / "docker").chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    command = ROOT / "scripts/host.sh", *arguments
    assert subprocess.check_output(command, input="the input", cwd=tmp_path, env=environment, text=True) == passed
