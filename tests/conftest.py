import os
import subprocess
import sys

import pytest
from hypothesis import settings

from oversight_benchmark.core.threads import ONE_THREAD

os.environ.update(ONE_THREAD)  # tests run side by side
os.environ["HF_HUB_ETAG_TIMEOUT"] = "600"  # the huge value that a mirror may advise overflows in the hub's client
os.environ.pop("OVERSIGHT_KEY", None)
os.environ.pop("OVERSIGHT_HOME", None)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture
def oversight(tmp_path):
    """Runs the command as a user would, in an empty folder."""

    def run(*arguments, **keywords):
        command = [sys.executable, "-m", "oversight_benchmark", *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600, **keywords)

    return run
