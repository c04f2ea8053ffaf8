"""The connection to Docker."""

import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import docker
from docker.errors import APIError, DockerException, NotFound
from docker.utils.socket import frames_iter
from requests import RequestException

from ...core.errors import Outage

SECONDS = 120


@contextmanager
def engine(seconds: float = SECONDS) -> Iterator[docker.APIClient]:
    """A client. Whatever failure of the engine's the block does not handle becomes an `Outage`."""
    try:
        with closing(docker.from_env(timeout=seconds)) as client:
            yield client.api
    except APIError as error:
        raise Outage(f"the Docker engine failed: {error.explanation}") from error
    except (DockerException, RequestException) as error:
        raise Outage("cannot reach the Docker engine; start it, and see that `docker info` works") from error


def remove_container(api: docker.APIClient, container: str) -> None:
    """Kills it too, and takes its unnamed volumes along."""
    with suppress(NotFound):
        try:
            api.remove_container(container, force=True, v=True)
        except APIError as error:
            if "already in progress" not in str(error):
                raise
            api.wait(container, timeout=SECONDS, condition="removed")


class Attachment:
    """A container's standard streams. Attach before it starts, or its first output is lost."""

    def __init__(self, api: docker.APIClient, container: str, *streams: str) -> None:
        self._stream: Any = api.attach_socket(container, dict.fromkeys(("stream", *streams), 1))
        self.socket: socket.socket = getattr(self._stream, "_sock", self._stream)  # the stream itself only reads
        self.socket.settimeout(None)

    def output(self) -> Iterator[bytes]:
        with suppress(OSError, ValueError):  # closed by another thread
            for _, data in frames_iter(self._stream, tty=False):
                yield data

    def close(self) -> None:
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self._stream._response.close()
        self.socket.close()
