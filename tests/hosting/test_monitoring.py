import subprocess
import sys
from pathlib import Path

import pytest

from docker_support import need

SERVICES = Path(__file__).parents[2] / "services"


@pytest.mark.containers
@pytest.mark.parametrize("command", ["check config prometheus.yml", "test rules alerts.test.yml"])
def test_promtool_accepts_the_configuration_and_each_alert_fires_when_it_should(command):
    need("promtool", "--version")
    done = subprocess.run(["promtool", *command.split()], cwd=SERVICES / "prometheus", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_provisioned_dashboard_is_what_its_script_prints():
    printed = subprocess.check_output([sys.executable, SERVICES / "grafana/dashboard.py"], text=True)
    assert printed == (SERVICES / "grafana/provisioning/dashboards/oversight.json").read_text()
