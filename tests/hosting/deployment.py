"""The project's own Compose file, under a name and ports that clash with nothing."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from docker_support import docker, need, stand_in, works
from hosting.processes import free_ports

ROOT = Path(__file__).parents[2]


class Deployment:
    def __init__(self, **settings):
        need("docker", "compose", "version")
        self.name, (web, prometheus) = f"oversight-test-{uuid4().hex[:8]}", free_ports(2)
        self.url, self.prometheus = f"http://127.0.0.1:{web}", f"http://127.0.0.1:{prometheus}"
        self.environment = os.environ | {
            "COMPOSE_PROJECT_NAME": self.name,
            "COMPOSE_FILE": str(ROOT / "docker-compose.yml"),
            "COMPOSE_ENV_FILES": os.devnull,
            "BASE_IMAGE": stand_in("services"),
            "PROMETHEUS_IMAGE": stand_in("prometheus"),
            "OVERSIGHT_PLAYER_BASE": stand_in("python"),
            "WEB_PORT": str(web),
            "PROMETHEUS_PORT": str(prometheus),
            **settings,
        }

    def compose(self, *arguments, **keywords):
        return docker("compose", *arguments, env=self.environment, **keywords)

    def host(self, *arguments, input="", code=0, **streams):
        """Run one of the organiser's commands, which must exit with `code`. Return its output, or else its errors."""
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        command = ROOT / "scripts/host.sh", *map(str, arguments)
        data = input.encode() if isinstance(input, str) else input
        done = subprocess.run(command, input=data, env=self.environment, timeout=600, **streams)
        assert done.returncode == code, done.stderr.decode()
        return (done.stderr if code == 2 else done.stdout or b"").decode()

    def players(self):
        """Return the containers of the players that are running in this host's slots."""
        lines = docker("ps", '--format={{.ID}} {{.Label "oversight.seat"}}').splitlines()
        return [line.split()[0] for line in lines if f" {self.name}_slot" in line]

    def enrol(self, *names):
        return json.loads(self.host("enrol", "-", "--json", input="\n".join(names)))

    @contextmanager
    def up(self, services=("web", "prometheus")):
        """Start these services and those that they need. There is no stand-in for Grafana."""
        try:
            self.compose("up", "--detach", *services)
            yield self
        finally:
            self.compose("down", "--volumes", "--timeout=60")
            works("docker", "rmi", f"{self.name}-services")  # a failed build made none
