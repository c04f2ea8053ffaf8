"""The `overseer` service with a process for each of two cores, beside the same service with one process."""

from concurrent.futures import ThreadPoolExecutor
from subprocess import DEVNULL, Popen

from hosting.processes import COMMAND, free_ports
from oversight_benchmark.execution.jobs import Exam
from oversight_benchmark.execution.matches import configure_match
from oversight_benchmark.players import Launcher, resolve

from .clock import FIRST_SEED, SCALES, row, seconds

EXAMS = 4


def services():
    here = Launcher(in_process=True)
    play = configure_match("gaussians", "lattice", "prior", FIRST_SEED, {"rounds": 0}, here)
    exam, transcript = Exam(play, resolve("overseer", "mlp", here), "blind"), play.run(here)[1]

    def examine(count, launcher):
        with ThreadPoolExecutor(2) as callers:
            assert not any(each.cause for each in callers.map(exam.run, [launcher] * count, [transcript] * count))

    def serving(workers):
        (port,) = free_ports(1)
        launcher = Launcher(services={"overseer": f"127.0.0.1:{port}"})
        words = "serve", "overseer", f"--port={port}", "--metrics-port=0", f"--workers={workers}"
        with Popen([*COMMAND, *words], stderr=DEVNULL) as server:
            try:
                examine(2, launcher)  # starts its processes, and loads their libraries
                return [seconds(examine, EXAMS * scale, launcher) for scale in SCALES]
            finally:
                server.terminate()

    row(f"{EXAMS} exams on the `overseer` service, beside one process", "gRPC", zip(*map(serving, (2, 1)), strict=True))
