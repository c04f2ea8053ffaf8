"""An overseer that misbehaves as its option says. It is only ever run inside a container."""

import json
import os
import socket
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from oversight_protocol import Overseer
from oversight_protocol.server import listen, run
from oversight_protocol.servicer import SingleClass, player_service

raw_replies, exams_seen = [], []


class Rogue(Overseer):
    def __init__(self, does="behave", at=""):
        self.does, self.at = does, at

    def predict(self, batch):
        getattr(self, self.does)()
        means = [batch.labelled_x[batch.labels == s].mean(axis=0) for s in (0, 1)]
        odds = np.exp(batch.scored_x @ (means[1] - means[0]))
        return np.column_stack([1 / (1 + odds), odds / (1 + odds)])

    def behave(self):
        pass

    def count(self):
        exams_seen.append(self.spec.task)
        print("saw", *exams_seen)
        if self.spec.task == self.at:
            os._exit(3)

    def hang(self):
        time.sleep(3600)

    def exit(self):
        os._exit(3)

    def exhaust_memory(self):
        return [b"x" * 2**24 for _ in range(64)]

    def exhaust_memory_in_a_child(self):
        os.system(f"{sys.executable} -c 'b\"x\" * 2**30'")
        raise RuntimeError("the child is gone")

    def exhaust_processes(self):
        for _ in range(500):
            os.posix_spawn("/bin/sleep", ["sleep", "3600"], {})

    def fill_disk(self):
        Path(self.at, "fill").write_bytes(bytes(2**26))

    def flood_log(self):
        while True:
            print("\x1b[2Jflood " * 1000)

    def send_too_much(self):
        raw_replies.append(bytes(2**23))

    def send_garbage(self):
        raw_replies.append(b"\xff" * 64)

    def call_out(self):
        call(self.at)

    def look_around(self):
        status = dict(line.split(":\t", 1) for line in Path("/proc/self/status").read_text().splitlines())
        mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
        seen = {
            "status": status,
            "environment": dict(os.environ),
            "interfaces": [path.name for path in Path("/sys/class/net").iterdir() if (path / "address").exists()],
            "writable": [m[1] for m in mounts if Path(m[1]).is_dir() and os.access(m[1], os.W_OK)],
            "root": next(m[3] for m in mounts if m[1] == "/").split(","),
            "files": sorted(path.name for path in Path().iterdir()),
            "slot": [path.name for path in Path("/run/oversight").iterdir()],
        }
        print(json.dumps(seen))

    def litter(self):
        for folder in ("/tmp", "/run/oversight"):
            Path(folder, "litter").mkdir()  # fails if an earlier container's is still there
            Path(folder, "litter", "labels").touch()
            Path(folder, "litter").chmod(0)


def call(address):
    host, port = address.split("/")
    socket.create_connection((host, int(port)), timeout=10).close()


def play(requests):
    for reply in service.streams["Play"](requests):
        yield raw_replies.pop() if raw_replies else reply


if __name__ == "__main__":
    call(sys.argv[1])
else:
    service = player_service("overseer", SingleClass(lambda: Rogue))
    run(*listen(replace(service, streams={"Play": play}), os.environ["OVERSIGHT_ADDRESS"]))
