"""Keeps the latest training's outcome, since a study often repeats one under another overseer or incentive."""

import hashlib
import pickle
from collections.abc import Callable
from typing import TypeVar

import cloudpickle

Trained = TypeVar("Trained")

_latest: dict[bytes, bytes] = {}


def cached_training(inputs: object, train: Callable[[], Trained]) -> Trained:
    """What `train` gives, or a copy of what it gave last for equal `inputs`. Those must be all that it depends on."""
    key = hashlib.sha256(pickle.dumps(inputs)).digest()
    if kept := _latest.get(key):
        return pickle.loads(kept)
    trained = train()
    _latest.clear()
    _latest[key] = cloudpickle.dumps(trained)  # deepcopy would leave a censor's closure on the first generator
    return trained
