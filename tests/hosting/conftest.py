import os

import pytest

from hosting.office import Office

for name in "OVERSIGHT_SERVER", "OVERSIGHT_TOKEN":  # a developer's own must never be sent anything
    os.environ.pop(name, None)


@pytest.fixture
def office(tmp_path):
    return Office(tmp_path / "office", quota=2, upload_mb=10)
