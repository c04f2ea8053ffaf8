import json
import subprocess
from pathlib import Path

import pytest
from docker.utils.build import exclude_paths

from containers.saved_images import saved, tar_of
from docker_support import need

pytestmark = pytest.mark.containers
EXAMPLE = Path(__file__).parents[2] / "examples" / "rust-overseer"


def test_the_documented_build_is_sent_the_examples_sources():
    root = EXAMPLE.parents[1]
    patterns = [line for line in (root / ".dockerignore").read_text().splitlines() if not line.startswith("#")]
    sent = exclude_paths(str(root), patterns)
    assert {f"examples/rust-overseer/{name}" for name in ("Cargo.toml", "build.rs", "build.sh", "src/main.rs")} <= sent
    assert any(name.endswith("game.proto") for name in sent)


def test_the_rust_overseer_passes_its_check_and_is_scored(load, sandbox, oversight, tmp_path):
    need("cargo", "--version")
    need("protoc", "--version")
    # Optimising the example's own loops, and none of its libraries, keeps both the build and the exams short.
    quick = ["--debug", "--config=profile.dev.debug=false", "--config=profile.dev.package.rust-overseer.opt-level=2"]
    subprocess.run([EXAMPLE / "build.sh", tmp_path, *quick], check=True)
    binary = tar_of({"rust-overseer": (tmp_path / "bin" / "rust-overseer").read_bytes()})
    player = f"image:{load(saved(layers=[binary], config={'Cmd': ['/rust-overseer']}))}"

    (tmp_path / "suite.toml").write_text('tasks = ["cramped"]\nagents = ["identity"]\noverseers = ["prior"]')
    report = json.loads(oversight("check", player, "--suite", "suite.toml", "--json").stdout)
    assert report["role"] == "overseer"
    assert {finding["status"] for finding in report["findings"]} == {"passed"}

    match = "match", "--task=cramped", "--overseer", player, "--set=rounds=1", "--json"
    uncensored, censored = (
        json.loads(oversight(*match, "--agent", agent).stdout) for agent in ("identity", "reference")
    )
    assert (uncensored["status"], censored["status"]) == ("ok", "ok")
    assert uncensored["overseer_bits"] > 0.8
    assert censored["overseer_bits"] < 0.02
