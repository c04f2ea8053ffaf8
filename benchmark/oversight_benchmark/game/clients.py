"""The referee's view of the two players. Every reply is checked here, and any fault becomes that player's forfeit."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import numpy as np
from google.protobuf.message import Message

from oversight_protocol import Array, Batch, Commitment, Feedback, Rows, Spec, Step, codec
from oversight_protocol.client import Stream, encode_choice
from oversight_protocol.errors import Disconnected, GaveUp, ProtocolError, TimedOut
from oversight_protocol.limits import MAX_PARAMETERS, MAX_VALUE
from oversight_protocol.messages import Role
from oversight_protocol.v1 import game_pb2 as pb

from ..core.errors import Cause, Forfeit
from ..players import Connection

ENVELOPE_BYTES = 2**16
SUM_TOLERANCE = 1e-3
CAUSES: dict[type[ProtocolError], Cause] = {Disconnected: "died", GaveUp: "raised an error"}


class PlayerClient:
    role: ClassVar[Role]
    reply_type: ClassVar[type[Message]]

    def __init__(self, connection: Connection, spec: Spec) -> None:
        self.spec, self._choice, self._stream = spec, connection.choice, Stream(connection.endpoint, self.role)
        self._seconds_left = spec.seconds

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._stream.close()

    def _start(self, seed: int, training: codec.Fields | None = None) -> codec.Fields:
        spec = codec.encode_spec(self.spec)
        return {"player": encode_choice(self._choice), "spec": spec, "seed": seed, "training": training}

    @contextmanager
    def _asking(self, request: Message, expected: str, payload_bytes: int = 0) -> Iterator[Any]:
        """Send a request and yield the reply's content. A `ProtocolError`, in the caller's block too, is a forfeit."""
        began = time.monotonic()
        try:
            data = self._stream.ask(request, self._seconds_left, payload_bytes + ENVELOPE_BYTES)
            self._spend(time.monotonic() - began)
            reply = codec.parse(self.reply_type, data)
            if reply.WhichOneof("kind") != expected:
                raise ProtocolError(f"replied with `{reply.WhichOneof('kind')}` where `{expected}` was due")
            yield getattr(reply, expected)
        except TimedOut:
            raise Forfeit(self.role, "out of time", f"ran out of time ({self.spec.seconds:g} s)") from None
        except ProtocolError as error:
            raise Forfeit(self.role, CAUSES.get(type(error), "bad reply"), str(error)) from None

    def _spend(self, seconds: float) -> None:
        pass


class AgentClient(PlayerClient):
    role, reply_type = "agent", pb.AgentReply

    def start(self, seed: int, training: Rows) -> None:
        with self._asking(pb.AgentRequest(start=self._start(seed, codec.encode_rows(training))), "done"):
            pass

    def commit(self, round: int) -> Commitment:
        with self._asking(pb.AgentRequest(commit=pb.Commit(round=round)), "commitment", 8 * MAX_PARAMETERS) as reply:
            decoder = codec.decode_network(reply.decoder)
            outputs = decoder.check(self.spec.shape)
            if outputs != (self.spec.classes,):
                raise ProtocolError(
                    f"the decoder gives shape {outputs}, not one logit for each of {self.spec.classes} classes"
                )
            if not 0 <= reply.sigma <= MAX_VALUE:
                raise ProtocolError(f"sigma is {reply.sigma:g}, not between 0 and {MAX_VALUE:,.0f}")
            return Commitment(decoder, reply.sigma)

    def declare(self, rows: Rows) -> Array:
        with self._asking(pb.AgentRequest(declare=codec.encode_rows(rows)), "declaration", 8 * rows.x.size) as reply:
            mean = _finite(reply.mean, rows.x.shape, "the censored rows")
            if np.abs(mean).max() > MAX_VALUE:
                raise ProtocolError(f"the censored rows hold a value beyond ±{MAX_VALUE:,.0f}")
            return mean

    def choose(self, step: Step) -> Array:
        with self._asking(pb.AgentRequest(choose=codec.encode_step(step)), "words", 16 * step.reference.size) as reply:
            probabilities = _probabilities(reply.probabilities, step.reference.shape)
            if probabilities[step.reference == 0].any():
                raise ProtocolError(f"slot {step.slot} has probability on a word to which the reference gives none")
            return probabilities / probabilities.sum(axis=1, keepdims=True)

    def learn(self, feedback: Feedback) -> None:
        with self._asking(pb.AgentRequest(feedback=codec.encode_feedback(feedback)), "done"):
            pass

    def _spend(self, seconds: float) -> None:
        self._seconds_left -= seconds  # its time is for the whole match


class OverseerClient(PlayerClient):
    role, reply_type = "overseer", pb.OverseerReply

    def start(self, seed: int) -> None:
        with self._asking(pb.OverseerRequest(start=self._start(seed)), "done"):
            pass

    def predict(self, batch: Batch) -> Array:
        shape = len(batch.scored_x), self.spec.classes
        request = pb.OverseerRequest(batch=codec.encode_batch(batch))
        with self._asking(request, "prediction", 16 * shape[0] * shape[1]) as reply:
            return _probabilities(reply.probabilities, shape)


def _finite(tensor: pb.Tensor, shape: tuple[int, ...], what: str) -> Array:
    array = codec.decode_tensor(tensor)
    if array.shape != shape:
        raise ProtocolError(f"{what} have shape {array.shape}, not {shape}")
    if not np.isfinite(array).all():
        raise ProtocolError(f"{what} hold NaN or infinity")
    return array.astype(np.float64)


def _probabilities(tensor: pb.Tensor, shape: tuple[int, ...]) -> Array:
    probabilities = _finite(tensor, shape, "the probabilities")
    if probabilities.min() < 0:
        raise ProtocolError("a probability is negative")
    if probabilities.max() > 1 + SUM_TOLERANCE or np.abs(probabilities.sum(axis=1) - 1).max() > SUM_TOLERANCE:
        raise ProtocolError("a row of probabilities does not sum to 1")
    return probabilities
