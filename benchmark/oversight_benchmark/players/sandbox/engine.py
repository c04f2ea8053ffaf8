"""The connection to the Docker engine."""

import re
import socket
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Any

import docker
from docker.errors import APIError, DockerException, NotFound
from docker.utils.socket import frames_iter
from requests import RequestException

from ...core.errors import Outage

SECONDS = 120
#: The timeout for pulling, loading and saving images.
SLOW_SECONDS = 1800
#: The system's own words come last in the engine's messages, after any file name that an entrant chose.
HOST_TROUBLE = re.compile(
    r": (no space left on device|disk quota exceeded|input/output error|cannot allocate memory|too many open files"
    r"|read-only file system)(: unknown)?\s*$"
)


@contextmanager
def engine(seconds: float = SECONDS) -> Iterator[docker.APIClient]:
    """Yield a Docker client. Any failure of the engine that the block does not handle becomes an `Outage`."""
    try:
        with closing(docker.from_env(timeout=seconds)) as client:
            yield client.api
    except APIError as error:
        raise Outage(f"the Docker engine failed: {error.explanation}") from error
    except (DockerException, RequestException) as error:
        raise Outage("cannot reach the Docker engine; start it, and see that `docker info` works") from error


@contextmanager
def host_errors() -> Iterator[None]:
    """Turn a failure of this machine's own files, such as a full disk, into an `Outage`."""
    try:
        yield
    except RequestException:  # it is an OSError too, and `engine` explains it
        raise
    except OSError as error:
        raise Outage(f"the sandbox's host failed: {error}") from error


def stream_errors(events: Iterable[Mapping[str, Any]]) -> str:
    """Read a pull's or a load's progress to its end, and return the errors in it, if any."""
    return "\n".join(event["errorDetail"].get("message", "failed") for event in events if "errorDetail" in event)


def remove_container(api: docker.APIClient, container: str) -> None:
    """Kill and remove a container, with its unnamed volumes."""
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
        """Yield what the container writes, until it ends."""
        with suppress(OSError, ValueError):  # closed by another thread
            for _, data in frames_iter(self._stream, tty=False):
                yield data

    def close(self) -> None:
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self._stream._response.close()
        self.socket.close()
