import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize("target", ["tensor", "network", "transcript", "suite", "study"])
def test_damaged_input_is_accepted_or_cleanly_refused(target):
    command = [sys.executable, Path(__file__).with_name("fuzzing.py"), target]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    accepted, refused = map(int, done.stdout.split())
    assert min(accepted, refused) > 100
