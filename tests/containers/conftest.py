from pathlib import Path
from uuid import uuid4

import pytest

from docker_support import leftovers, player_base
from oversight_benchmark.players.sandbox import Sandbox, load_image, remove_image, script_image, sweep


@pytest.fixture
def sandbox(tmp_path):
    """Small limits. The test fails if it leaves a container or a volume."""
    limits = {"memory_mib": 256, "processes": 64, "disk_mib": 16, "start_seconds": 120}
    sandbox = Sandbox(**limits, owner=f"test-{uuid4().hex}", base=player_base(), log=tmp_path / "log")
    yield sandbox
    left = leftovers(sandbox.owner)
    sweep(sandbox)
    assert not left


@pytest.fixture
def load(sandbox, tmp_path):
    """Loads an upload's bytes, for the length of the test."""
    images = []

    def load(data, sandbox=sandbox):
        (tmp_path / "upload").write_bytes(data)
        images.append(load_image(tmp_path / "upload", sandbox))
        return images[-1]

    yield load
    for image in images:
        remove_image(image)


@pytest.fixture(scope="session")
def rogue_image():
    image = script_image(Path(__file__).with_name("rogue.py"), Sandbox(base=player_base()))
    yield image
    remove_image(image)
