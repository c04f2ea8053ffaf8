"""What the container tests need from the machine. They skip where it is missing, except in CI."""

import os
import subprocess
from functools import cache

import pytest

from oversight_benchmark.players.sandbox.settings import PUBLIC_BASE


def lacking(what):
    """Skip the test, or fail it in CI."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}; see .ci/containers.sh")


def docker(*arguments, **keywords):
    """Run a docker command that must succeed, and return its output."""
    done = subprocess.run(["docker", *map(str, arguments)], capture_output=True, text=True, timeout=600, **keywords)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


@cache
def works(*command):
    try:
        return subprocess.run(command, capture_output=True, timeout=60).returncode == 0
    except FileNotFoundError:
        return False


def need(*command):
    """Skip the test unless a command works, as in `need("docker", "compose", "version")`."""
    if not works(*command):
        lacking(f"`{' '.join(command)}` to work")


def stand_in(name):
    """Return the tag of "python", "services" or "prometheus", as scripts/stand-ins.sh makes them."""
    need("docker", "info")
    need("docker", "image", "inspect", f"oversight-stand-in/{name}")
    return f"oversight-stand-in/{name}"


def player_base():
    """Return $OVERSIGHT_PLAYER_BASE, or else the stand-in if it has been made, or else the public image."""
    need("docker", "info")
    tag = os.environ.get("OVERSIGHT_PLAYER_BASE") or "oversight-stand-in/python"
    return tag if works("docker", "image", "inspect", tag) else PUBLIC_BASE


def leftovers(owner):
    """Return the containers and volumes that a sandbox with this owner has on the engine."""
    mine = "--quiet", "--filter", f"label=oversight.owner={owner}"
    return docker("ps", "--all", *mine).split() + docker("volume", "ls", *mine).split()
