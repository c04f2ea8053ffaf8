"""`python fuzzing.py TARGET [SEED] [CASES]` feeds damaged inputs to a decoder, under a cap on memory.

Anything but a clean refusal ends it with a traceback. It prints how many inputs were accepted, and how many refused.
"""

import random
import resource
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import psutil

from oversight_benchmark import Mistake
from oversight_benchmark.execution.suite import find_suite, read_suite
from oversight_benchmark.game.transcript import Transcript
from oversight_benchmark.studies import find_study, read_study
from oversight_protocol import Activation, Conv2d, Dense, MaxPool2d, Network, codec
from oversight_protocol.errors import ProtocolError
from oversight_protocol.v1 import game_pb2 as pb

SPARE_BYTES = 2**29
PIECES = [b"\xff" * 5, b"\x00", b"\x80\x80\x80\x80\x08", b"[" * 2000, b"9" * 5000, b"nan", b"-1", b'"', b"{", b"\n"]


def damage(data, rng):
    for _ in range(rng.randint(1, 3)):
        start, other = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
        length = rng.choice([0, 1, 1, 1, 1, 4, 30])
        same_length = rng.randbytes(length), data[other : other + length], bytes([rng.randrange(8)]) * length
        data = data[:start] + rng.choice([*same_length, *same_length, b"", rng.choice(PIECES)]) + data[start + length :]
    return data


def tensor(data):
    codec.decode_tensor(codec.parse(pb.Tensor, data))


def network(data):
    decoded = codec.decode_network(codec.parse(pb.Network, data))
    decoded.check((1, 4, 4))
    decoded(np.ones((2, 1, 4, 4)))


def transcript(data):
    opened = Transcript.from_bytes(data)
    for access in "explanation", "archive", "weights", "activations":
        opened.exam.batch(access, opened.earlier)


def from_file(read):
    def target(data):
        with tempfile.NamedTemporaryFile() as file:
            file.write(data)
            file.flush()
            read(Path(file.name))

    return target


LAYERS = [
    Conv2d(np.ones((1, 1, 2, 2)), np.ones(1), 1, 1),
    MaxPool2d(2),
    Activation("sin"),
    Dense(np.ones((2, 4)), [0, 0]),
]
TARGETS = {
    "tensor": (tensor, pb.Tensor(**codec.encode_tensor(np.ones((2, 3)))).SerializeToString()),
    "network": (network, codec.encode_network(Network(LAYERS)).SerializeToString()),
    "transcript": (transcript, (Path(__file__).with_name("format-1") / "transcript.bin").read_bytes()),
    "suite": (from_file(read_suite), find_suite("quick").read_bytes()),
    "study": (from_file(read_study), find_study("archive").read_bytes()),
}


def main(name, seed=0, cases=3000):
    cap = psutil.Process().memory_info().vms + SPARE_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    (target, whole), rng, outcomes = TARGETS[name], random.Random(int(seed)), Counter()
    target(whole)
    for _ in range(int(cases)):
        try:
            target(damage(whole, rng))
            outcomes["accepted"] += 1
        except (Mistake, ProtocolError):
            outcomes["refused"] += 1
    print(outcomes["accepted"], outcomes["refused"])


if __name__ == "__main__":
    main(*sys.argv[1:])
