import subprocess
import sys


def test_the_sdk_loads_nothing_heavy():
    script = "import sys, oversight_protocol; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "grpc" in loaded
    assert not loaded & {"torch", "scipy", "pydantic", "oversight_services", "oversight_benchmark"}


def test_help_loads_nothing_heavy():
    script = "import sys, oversight_benchmark.cli; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "typer" in loaded
    assert not loaded & {"numpy", "grpc", "pydantic", "docker", "flask"}


def test_a_match_loads_no_library_before_a_player_needs_it():
    script = "import sys, oversight_benchmark.execution.matches; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "oversight_services.overseers" in loaded
    assert not loaded & {"scipy", "sklearn", "lightgbm", "torch", "matplotlib"}
