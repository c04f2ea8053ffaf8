"""The project's own Compose file, under a name and ports that clash with nothing."""

import json
import os
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from docker_support import docker, need, stand_in
from hosting.processes import free_ports

ROOT = Path(__file__).parents[2]


class Deployment:
    def __init__(self, **settings):
        need("docker", "compose", "version")
        self.name, (web, prometheus) = f"oversight-test-{uuid4().hex[:8]}", free_ports(2)
        self.url, self.prometheus = f"http://127.0.0.1:{web}", f"http://127.0.0.1:{prometheus}"
        self.environment = os.environ | {
            "COMPOSE_PROJECT_NAME": self.name,
            "BASE_IMAGE": stand_in("services"),
            "PROMETHEUS_IMAGE": stand_in("prometheus"),
            "OVERSIGHT_PLAYER_BASE": stand_in("python"),
            "WEB_PORT": str(web),
            "PROMETHEUS_PORT": str(prometheus),
            **settings,
        }

    def compose(self, *arguments, **keywords):
        files = "--file", ROOT / "docker-compose.yml", "--env-file", os.devnull
        return docker("compose", *files, *arguments, env=self.environment, **keywords)

    def host(self, *arguments, input=""):
        return self.compose("exec", "-T", "runner", "oversight", "host", *arguments, input=input)

    def enrol(self, *names):
        return json.loads(self.host("enrol", "-", "--json", input="\n".join(names)))

    @contextmanager
    def up(self):
        """All but Grafana, for which there is no stand-in."""
        try:
            self.compose("up", "--detach", "web", "prometheus")
            yield self
        finally:
            self.compose("down", "--volumes", "--timeout=60")
            docker("rmi", f"{self.name}-services")
