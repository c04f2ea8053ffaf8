"""Puts a service on a gRPC socket."""

import logging
import os
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NoReturn

import grpc

from .errors import Disconnected, ProtocolError
from .limits import MAX_MESSAGE_BYTES, MAX_REASON_CHARACTERS
from .players import Player
from .servicer import Service, SingleClass, log, player_service

DEFAULT_ADDRESS = "127.0.0.1:50051"
THREADS = 32  # each open match holds one, and health checks need one too
OPTIONS = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.so_reuseport", 0),  # or a second server would silently share the port
]


def serve(cls: type[Player], address: str | None = None) -> None:
    """Serve an `Agent` or `Overseer` subclass until stopped.

    The address is `host:port` or `unix:PATH`. It defaults to $OVERSIGHT_ADDRESS, and then to 127.0.0.1:50051.
    """
    service = player_service(cls.role, SingleClass(lambda: cls))
    run(*listen(service, address or os.environ.get("OVERSIGHT_ADDRESS", DEFAULT_ADDRESS)))


def listen(service: Service, address: str, threads: int = THREADS) -> tuple[grpc.Server, str]:
    """Return a server that is bound but not yet started, and its address with any port 0 filled in."""
    handlers: dict[str, grpc.RpcMethodHandler[bytes, bytes]] = {
        name: grpc.unary_unary_rpc_method_handler(partial(_call, call)) for name, call in service.calls.items()
    }
    for name, stream in service.streams.items():
        handlers[name] = grpc.stream_stream_rpc_method_handler(partial(_stream, stream))
    server = grpc.server(ThreadPoolExecutor(threads), options=OPTIONS)
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service.name, handlers)])
    try:
        port = server.add_insecure_port(address)
    except RuntimeError:
        raise OSError(f"cannot listen on {address}: it is in use, or is not host:port or unix:PATH") from None
    return server, address if address.startswith("unix:") else f"{address.rpartition(':')[0]}:{port}"


def run(server: grpc.Server, address: str) -> None:
    """Serve, with a log, until Ctrl-C or SIGTERM."""
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: server.stop(grace=1))
    server.start()
    log.info("Listening on %s", address)
    while server.wait_for_termination(timeout=1):  # on Windows, an endless wait would never see Ctrl-C
        pass


def _call(handler: Callable[[bytes], bytes], request: bytes, context: grpc.ServicerContext) -> bytes:
    try:
        return handler(request)
    except ProtocolError as error:
        _abort(context, error)


def _stream(
    handler: Callable[[Iterator[bytes]], Iterator[bytes]], requests: Iterator[bytes], context: grpc.ServicerContext
) -> Iterator[bytes]:
    try:
        yield from handler(requests)
    except ProtocolError as error:
        _abort(context, error)


def _abort(context: grpc.ServicerContext, error: ProtocolError) -> NoReturn:
    """End the call. A server that passes calls on must not report a dead process as a player that gave up."""
    code = grpc.StatusCode.UNAVAILABLE if isinstance(error, Disconnected) else grpc.StatusCode.ABORTED
    context.abort(code, str(error)[:MAX_REASON_CHARACTERS])
