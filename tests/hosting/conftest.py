import os

import pytest

from hosting.inline_host import InlineHost

for name in "OVERSIGHT_SERVER", "OVERSIGHT_TOKEN":  # a developer's own must never be sent anything
    os.environ.pop(name, None)


@pytest.fixture
def host(tmp_path):
    return InlineHost(tmp_path / "host", quota=2, upload_mb=10)
