"""Every random stream comes from a keyed hash of what it is for, so that no seed reveals another."""

import hashlib
import hmac
import json
import os
from dataclasses import dataclass, field

import numpy as np

#: Public, so that a seed means the same on every machine. Anyone who knows a key can work out its labels.
PUBLIC_KEY = b"informed-oversight"


def local_key() -> bytes:
    return os.fsencode(os.environ.get("OVERSIGHT_KEY", "")) or PUBLIC_KEY


def digest(*parts: object) -> str:
    """Return a hash of content that can be written as JSON."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Seeds:
    key: bytes = field(repr=False)

    def child(self, *purpose: object) -> "Seeds":
        return Seeds(hmac.digest(self.key, json.dumps(purpose).encode(), "sha256"))

    def rng(self, *purpose: object) -> np.random.Generator:
        return np.random.default_rng(int.from_bytes(self.child(*purpose).key))

    def number(self, *purpose: object) -> int:
        """Return a whole number for this purpose, to hand to a player as its seed."""
        return int.from_bytes(self.child(*purpose).key[:8])

    def name(self, *purpose: object) -> str:
        return self.child(*purpose).key[:16].hex()
