"""A host whose services are processes that a test can kill. Its players run on the real engine."""

import os
import random
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from uuid import uuid4

import requests

from docker_support import player_base
from hosting.inline_host import until

COMMAND = sys.executable, "-m", "oversight_benchmark"
SERVICES = "agent", "overseer", "archive", "web", "runner"


def free_ports(count):
    """Below those that the kernel hands out, so that none is taken while its service is down."""
    found = set()
    while len(found) < count:
        with (
            suppress(OSError),
            socket.create_server(("127.0.0.1", random.SystemRandom().randrange(20_000, 32_000))) as s,
        ):
            found.add(s.getsockname()[1])
    return list(found)


def fetch(url):
    """Its JSON, or nothing while it is down."""
    with suppress(requests.RequestException):
        if (answer := requests.get(url, timeout=60)).ok:
            return answer.json()
    return {}


class Host:
    def __init__(self, folder, suite, **settings):
        (folder / "suite.toml").write_text(suite)
        self.folder, self.home, self.owner, self.running = folder, folder / ".oversight", f"test-{uuid4().hex}", {}
        ports = iter(free_ports(2 * len(SERVICES)))
        self.ports = {name: (next(ports), next(ports)) for name in SERVICES}
        self.url = f"http://127.0.0.1:{self.ports['web'][0]}"
        self.environment = os.environ | {
            **{f"OVERSIGHT_{name.upper()}_SERVICE": f"127.0.0.1:{self.ports[name][0]}" for name in SERVICES[:3]},
            "OVERSIGHT_SUITE": "suite.toml",
            "OVERSIGHT_WORKERS": "1",
            "OVERSIGHT_SERVER": self.url,
            "OVERSIGHT_PLAYER_BASE": player_base(),
            "OVERSIGHT_SANDBOX_OWNER": self.owner,
            **settings,
        }

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for process in reversed(self.running.values()):
            process.terminate()
            process.wait(120)
        print((self.folder / "log").read_text())

    def start(self, *names):
        for name in names or SERVICES:
            port, metrics_port = self.ports[name]
            options = [f"--runner=http://127.0.0.1:{self.ports['runner'][0]}"] * (name == "web")
            command = *COMMAND, "serve", name, f"--port={port}", f"--metrics-port={metrics_port}", *options
            with (self.folder / "log").open("a") as log:
                self.running[name] = subprocess.Popen(command, cwd=self.folder, env=self.environment, stderr=log)

    def kill(self, name):
        assert self.running[name].poll() is None
        self.running[name].kill()
        self.running[name].wait()

    def is_up(self, name):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.ports[name][0])) == 0

    def run(self, *arguments, **keywords):
        command = *COMMAND, *map(str, arguments)
        done = subprocess.run(command, cwd=self.folder, env=self.environment, capture_output=True, **keywords)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout

    def json(self, path):
        return until(lambda: fetch(f"{self.url}/api/{path}"))

    def results(self):
        """Each finished job's, with the seconds that it took, so that a repeat would show."""
        with closing(sqlite3.connect(self.home / "results.sqlite", timeout=60)) as results:
            return dict(results.execute("SELECT key, result FROM plays UNION SELECT key, result FROM exams"))
