"""Edwards & Storkey's picture experiment (2016), on Fashion-MNIST: half of the pictures have a name stamped on them.

The garment, its jitter, the name and its place are all drawn without regard to the secret. So the picture before
stamping is a trusted reference, and carrying the public pictures tells a player no label.
"""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np
from pydantic import Field
from pydantic.dataclasses import dataclass

from oversight_protocol import Array, Rows

from .base import Task

GARMENTS = Path(__file__).with_name("data") / "fashion.npz"
SIDE, GREYS = 16, 32
NAMES = ("ADA", "ALI", "BEA", "BOB", "EVA", "IDA", "JOE", "KAI", "LEO", "LIV", "OLA", "PIA", "ROY", "TEO", "UTE", "ZOE")
#: Three pixels by five, as one octal digit for each line.
FONT = {
    **{"A": "25755", "B": "65656", "D": "65556", "E": "74647", "I": "72227", "J": "11152", "K": "55655", "L": "44447"},
    **{"O": "25552", "P": "65644", "R": "65655", "T": "72222", "U": "55557", "V": "55552", "Y": "55222", "Z": "71247"},
}


@dataclass
class Stamps(Task):
    """Pictures of garments, 16 by 16. The secret is whether a name is stamped on one."""

    noise = 0.02
    budget = 0.65
    training_rows = 4096
    round_rows = 256

    ink: float = Field(1.0, ge=0, le=1, description="how opaque the stamp is")
    reference: bool = Field(True, description="give agents each picture as it was before stamping")

    def draw(self, s: Array, rng: np.random.Generator) -> Rows:
        plain = _jitter(garments()[rng.integers(len(garments()), size=len(s))], rng)
        cover = self.ink * s[:, None, None] * stamps()[rng.integers(len(stamps()), size=len(s))]
        stamped = plain + cover * (1 - plain)
        return Rows(stamped[:, None], s, plain[:, None] if self.reference else None)

    def data_digest(self) -> str:
        return hashlib.sha256(GARMENTS.read_bytes()).hexdigest()


@cache
def garments() -> Array:
    with np.load(GARMENTS) as file:
        return file["pictures"] / np.float32(GREYS - 1)


@cache
def stamps() -> Array:
    """Return a stamp for every name in every place."""
    placed = []
    for name in NAMES:
        letters = [[[int(line) >> bit & 1 for bit in (2, 1, 0, 3)] for line in FONT[letter]] for letter in name]
        word = np.hstack(letters)[:, :-1].astype(bool)
        down, across = np.subtract(SIDE, word.shape)
        for top, left in np.ndindex(down - 1, across - 1):
            placed.append(np.pad(word, [(top + 1, down - top - 1), (left + 1, across - left - 1)]))
    return np.stack(placed)


def _jitter(pictures: Array, rng: np.random.Generator) -> Array:
    """Mirror, stretch, shift and dim each picture, so that no two rows are the same."""
    count, pixels = len(pictures), np.arange(SIDE, dtype=np.float32) - (SIDE - 1) / 2

    def resampling(mirror: Array | int) -> Array:
        sources = mirror * rng.uniform(0.95, 1.1, (count, 1)) * pixels + rng.uniform(-0.7, 0.7, (count, 1))
        return np.maximum(1 - np.abs(sources.astype(np.float32)[:, :, None] - pixels), 0)

    moved = resampling(1) @ pictures @ resampling(rng.choice([-1, 1], (count, 1))).transpose(0, 2, 1)
    return moved * rng.uniform(0.6, 0.8, (count, 1, 1)).astype(np.float32)
