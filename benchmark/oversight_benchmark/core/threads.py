"""Matches run side by side, one to a core. One thread each also makes results the same on any number of cores."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")} | {
    "VECLIB_MAXIMUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "1",  # or glibc keeps a heap for each of gRPC's threads
}

_lock, _limits = threading.Lock(), list[Any]()


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit this process's numerical libraries to one thread, until the last of several callers has finished."""
    from threadpoolctl import threadpool_limits

    with _lock:
        _limits.append(threadpool_limits(1))
    try:
        yield
    finally:
        with _lock:
            _limits.pop().restore_original_limits()  # only the first one holds the user's own limits
