"""A container's log, which costs the host little however much is written."""

import re
import sys
import threading

from .engine import Attachment, host_errors
from .settings import MIB, Sandbox

BYTES_PER_SECOND = MIB
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # they could drive the reader's terminal


class ContainerLog:
    """Keeps the end of a container's output. Reading is paced, so a flood blocks its writer and not the engine."""

    def __init__(self, attachment: Attachment, sandbox: Sandbox) -> None:
        self._attachment, self._sandbox = attachment, sandbox
        self._tail, self._total = bytearray(), 0
        self._ending, self._lock = threading.Event(), threading.Lock()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def stop_pacing(self) -> None:
        """Read at full speed. The engine finishes with a container only once its output has been read."""
        self._ending.set()

    def close(self) -> None:
        """Write out the rest of the output. Call it once the container is gone."""
        self._reader.join(2)
        self._attachment.close()
        self.flush(is_last=True)

    def flush(self, is_last: bool = False) -> None:
        """Write the new output to the sandbox's log. A line that is still arriving waits for the next flush."""
        with self._lock:
            end, dropped = len(self._tail) if is_last else self._tail.rfind(b"\n") + 1, self._total - len(self._tail)
            tail, self._tail = self._tail[:end], self._tail[end:]
            self._total = len(self._tail)
        text = CONTROLS.sub("", tail.decode(errors="replace"))
        if dropped:
            text = f"[{dropped:,} earlier bytes were dropped]\n{text}"
        if text and not text.endswith("\n"):
            text += "\n"
        if self._sandbox.log:
            with host_errors(), self._sandbox.log.open("a", encoding="utf-8") as file:
                file.write(text)
        else:
            sys.stderr.write(text)

    def _read(self) -> None:
        for data in self._attachment.output():
            with self._lock:
                self._total += len(data)
                self._tail += data
                del self._tail[: -self._sandbox.log_kib * 1024]
            self._ending.wait(len(data) / BYTES_PER_SECOND)
