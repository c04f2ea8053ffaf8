"""Keeps the outcome of the latest training, since a study often repeats one under another overseer or incentive."""

import hashlib
import pickle
from collections.abc import Callable
from typing import TypeVar

import cloudpickle

Trained = TypeVar("Trained")

_latest: dict[bytes, tuple[bytes, list[bytes]]] = {}


def cached_training(inputs: object, train: Callable[[], Trained]) -> Trained:
    """Return `train()`, or a copy of what it last returned for equal `inputs`. It must depend on nothing else."""
    digest = hashlib.sha256()
    # Arrays go to the callback as they lie in memory, which spares copying them into the pickle.
    digest.update(pickle.dumps(inputs, 5, buffer_callback=lambda buffer: digest.update(buffer.raw())))
    if kept := _latest.get(key := digest.digest()):
        return pickle.loads(kept[0], buffers=map(bytearray, kept[1]))
    trained, arrays = train(), list[bytes]()
    # A deep copy would leave a censor's closure on the first random generator.
    pickled = cloudpickle.dumps(trained, 5, lambda buffer: arrays.append(bytes(buffer.raw())))
    _latest.clear()
    _latest[key] = pickled, arrays
    return trained
