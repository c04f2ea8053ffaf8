"""The caller's end of the protocol: two transports for bytes, and one request-and-reply stream over either."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from queue import Empty, SimpleQueue
from typing import Protocol

import grpc
from google.protobuf.message import Message

from . import codec
from .errors import Disconnected, GaveUp, ProtocolError, TimedOut
from .limits import MAX_MESSAGE_BYTES, MAX_REASON_CHARACTERS
from .messages import Choice, Description, Role
from .servicer import Service, service_name
from .v1 import game_pb2 as pb

OPTIONS = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.default_authority", "localhost"),  # some servers reject a Unix socket's path there
    ("grpc.enable_http_proxy", 0),
    ("grpc.use_local_subchannel_pool", 1),  # a restarted server must not inherit the old one's back-off
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
]
MAX_DESCRIPTION_BYTES = 4096


class Endpoint(Protocol):
    """A service, wherever it runs. Failures are `ProtocolError`s."""

    def call(self, service: str, method: str, request: bytes, seconds: float) -> bytes: ...

    def open(
        self, service: str, method: str, requests: Iterator[bytes]
    ) -> tuple[Iterator[bytes], Callable[[], object]]:
        """Start a stream, and return its replies with a function that cancels it."""


class InProcess:
    def __init__(self, service: Service) -> None:
        self._service = service

    def call(self, service: str, method: str, request: bytes, seconds: float) -> bytes:
        return self._service.calls[method](request)

    def open(
        self, service: str, method: str, requests: Iterator[bytes]
    ) -> tuple[Iterator[bytes], Callable[[], object]]:
        return self._service.streams[method](requests), lambda: None


class Remote:
    """A service at `host:port` or `unix:PATH`. A `patient` call waits, within its time, for the server to come up."""

    def __init__(self, address: str, patient: bool = False) -> None:
        self._channel, self._patient = grpc.insecure_channel(address, OPTIONS), patient

    def call(self, service: str, method: str, request: bytes, seconds: float) -> bytes:
        try:
            stub: grpc.UnaryUnaryMultiCallable[bytes, bytes] = self._channel.unary_unary(f"/{service}/{method}")
            return stub(request, timeout=seconds, wait_for_ready=self._patient)
        except grpc.RpcError as error:
            raise _translate(error, service) from None

    def open(
        self, service: str, method: str, requests: Iterator[bytes]
    ) -> tuple[Iterator[bytes], Callable[[], object]]:
        stub: grpc.StreamStreamMultiCallable[bytes, bytes] = self._channel.stream_stream(f"/{service}/{method}")
        call = stub(requests, wait_for_ready=self._patient)

        def replies() -> Iterator[bytes]:
            try:
                yield from call
            except grpc.RpcError as error:
                raise _translate(error, service) from None

        return replies(), call.cancel

    def wait(self, seconds: float) -> bool:
        """Say whether the server could be reached within that time."""
        knock: grpc.UnaryUnaryMultiCallable[bytes, bytes] = self._channel.unary_unary("/oversight/Knock")
        try:
            knock(b"", timeout=seconds, wait_for_ready=True)
        except grpc.RpcError as error:  # a refusal is an answer too
            return error.code() != grpc.StatusCode.DEADLINE_EXCEEDED
        return True

    def close(self) -> None:
        self._channel.close()


def _translate(error: grpc.RpcError, service: str) -> ProtocolError:
    details = (error.details() or error.code().name)[:MAX_REASON_CHARACTERS]
    match error.code():
        case grpc.StatusCode.UNAVAILABLE | grpc.StatusCode.CANCELLED:
            return Disconnected("died, or cannot be reached")
        case grpc.StatusCode.DEADLINE_EXCEEDED:
            return TimedOut("did not reply in time")
        case grpc.StatusCode.UNIMPLEMENTED:
            return ProtocolError(f"does not serve {service}")
        case grpc.StatusCode.RESOURCE_EXHAUSTED:
            return ProtocolError(f"a message was too large: {details}")
    return GaveUp(details)


def describe(endpoint: Endpoint, role: Role, choice: Choice, seconds: float) -> Description:
    request = pb.DescribeRequest(player=encode_choice(choice)).SerializeToString()
    data = endpoint.call(service_name(role), "Describe", request, seconds)
    reply = codec.parse(pb.Description, _at_most(data, MAX_DESCRIPTION_BYTES))
    codec.check_version(reply.protocol_version)
    return Description(reply.name, reply.fingerprint, reply.ignores_aids)


def encode_choice(choice: Choice) -> pb.PlayerChoice:
    return pb.PlayerChoice(name=choice.name, options=choice.options)


class Stream:
    """One match's stream to a player. Replies are read one at a time, and only when a request is waiting for one."""

    def __init__(self, endpoint: Endpoint, role: Role) -> None:
        self._requests: SimpleQueue[bytes | None] = SimpleQueue()
        self._wanted: SimpleQueue[bool] = SimpleQueue()
        self._replies: SimpleQueue[bytes | BaseException] = SimpleQueue()
        replies, self._cancel = endpoint.open(service_name(role), "Play", iter(self._requests.get, None))
        # gRPC has no deadline for one reply of a stream, so a thread reads and the caller waits on a queue.
        threading.Thread(target=self._read, args=(replies,), daemon=True).start()

    def ask(self, request: Message, seconds: float, max_bytes: int) -> bytes:
        self._requests.put(request.SerializeToString())
        self._wanted.put(True)
        try:
            reply = self._replies.get(timeout=max(0, seconds))
        except Empty:
            raise TimedOut("did not reply in time") from None
        if isinstance(reply, BaseException):
            raise reply
        return _at_most(reply, max_bytes)

    def close(self) -> None:
        self._requests.put(None)
        self._wanted.put(False)
        self._cancel()

    def _read(self, replies: Iterator[bytes]) -> None:
        while self._wanted.get():
            try:
                self._replies.put(next(replies))
            except StopIteration:
                self._replies.put(ProtocolError("ended the stream without replying"))
            except BaseException as error:
                self._replies.put(error)


def _at_most(reply: bytes, max_bytes: int) -> bytes:
    """Refuse a reply that is too long. This comes before parsing, which can take far more memory than the bytes."""
    if len(reply) > max_bytes:
        raise ProtocolError(f"the reply is too large: {len(reply):,} bytes, and the limit is {max_bytes:,}")
    return reply
