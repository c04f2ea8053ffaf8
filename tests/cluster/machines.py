"""A real Dask scheduler and workers, as processes on loopback."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import dask

from hosting.processes import free_ports
from oversight_benchmark.core.threads import ONE_THREAD

QUIET = "--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"


def certificate(path):
    """The settings for a new key, made as docs/clusters.md says."""
    command = f"openssl req -x509 -newkey rsa:3072 -nodes -days 3650 -subj /CN=oversight -keyout {path} -out {path}"
    subprocess.run(command.split(), check=True, capture_output=True)
    names = "CA_FILE", "CLIENT__CERT", "SCHEDULER__CERT", "WORKER__CERT"
    return {f"DASK_DISTRIBUTED__COMM__TLS__{name}": str(path) for name in names}


def holding(variables):
    """As if this process had been started with them."""
    return dask.config.set({name[5:].lower().replace("__", "."): value for name, value in variables.items()})


class Machines:
    def __init__(self, folder, tls=None):
        self.folder, self.tls, self.protocol, (self.port,) = folder, tls or {}, "tls" if tls else "tcp", free_ports(1)
        self.address, self.running = f"{self.protocol}://127.0.0.1:{self.port}", {}

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for name in list(self.running):
            self.kill(name)

    def scheduler(self):
        self._start("scheduler", "scheduler", f"--protocol={self.protocol}", f"--port={self.port}")

    def worker(self, name, *options):
        own = f"--name={name}", f"--local-directory={self.folder / name}", "--no-nanny"
        self._start(name, "worker", self.address, "--nthreads=1", *own, *options)

    def kill(self, name):
        process = self.running.pop(name)
        with suppress(ProcessLookupError):
            os.kill(process.pid, signal.SIGKILL)
        process.wait()

    def _start(self, name, *arguments):
        command, environment = [sys.executable, "-m", "dask", *arguments, *QUIET], os.environ | ONE_THREAD | self.tls
        with (self.folder / f"{name}.log").open("a") as log:
            self.running[name] = subprocess.Popen(command, env=environment, stdout=log, stderr=log, cwd=self.folder)
