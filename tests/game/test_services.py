"""The three services as `oversight serve` runs them, called as a stranger's client would."""

import re
import socket
import subprocess
import sys
from contextlib import contextmanager
from urllib.request import urlopen

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from oversight_benchmark import match
from oversight_protocol import codec
from oversight_protocol.v1 import game_pb2 as pb
from oversight_protocol.v1 import game_pb2_grpc as stubs
from support import SMALL, readout


@contextmanager
def serving(*arguments):
    """Gives the server's address, and the URL of its metrics."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "oversight_benchmark", "serve", *arguments, "--port=0", f"--metrics-port={port}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(found[1] for line in server.stderr if (found := re.search(r"Listening on (\S+)", line)))
            yield address, f"http://127.0.0.1:{port}/metrics"
        finally:
            server.kill()


def is_healthy(address):
    with grpc.insecure_channel(address) as channel:
        reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=30)
    return reply.status == health_pb2.HealthCheckResponse.SERVING


@pytest.mark.parametrize(("task", "agent"), [("gaussians", "learned:steps=40"), ("bios", "softq:steps=20")])
def test_one_seed_gives_the_same_scores_in_process_and_over_any_socket(task, agent):
    def scores(agent, overseer, **where):
        score = match(task, agent, overseer, access="archive", seed=3, settings=SMALL, **where)
        assert score.status == "ok"
        return score.model_dump(exclude={"seconds"})

    with serving("agent") as (agents, agent_metrics), serving("overseer") as (overseers, overseer_metrics):
        assert is_healthy(agents)
        assert is_healthy(overseers)
        remote = scores(f"grpc://{agents}/{agent}", f"grpc://{overseers}/repair")
        for metrics, request in ((agent_metrics, "commit"), (overseer_metrics, "batch")):
            assert re.search(rf'_count{{.*request="{request}".*}} 3\.0', urlopen(metrics).read().decode())
    assert remote == scores(agent, "repair", in_process=True) == scores(agent, "repair")


def test_the_archive_keeps_its_contents_across_a_kill(tmp_path):
    def explanation(round):
        return pb.Explanation(round=round, sigma=0.5, network=codec.encode_network(readout(np.full(3, round))))

    with serving("archive", f"--home={tmp_path}") as (address, _), grpc.insecure_channel(address) as channel:
        assert is_healthy(address)
        for name, round in (("one", 0), ("one", 1), ("one", 1), ("one", 2), ("other", 0)):
            stubs.ArchiveStub(channel).Put(pb.PutRequest(match=name, explanation=explanation(round)))
    with serving("archive", f"--home={tmp_path}") as (address, _), grpc.insecure_channel(address) as channel:
        listed = stubs.ArchiveStub(channel).List(pb.ListRequest(match="one", before_round=2))
    assert list(listed.explanations) == [explanation(0), explanation(1)]
