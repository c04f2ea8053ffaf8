"""Rows that are pictures (channels, height, width), as PNG data URLs with one pixel for each of theirs."""

import base64
import io
from dataclasses import dataclass

import numpy as np

from oversight_protocol import Array

GAIN = 5
LIGHTER, DARKER = np.array([255, 160, 40]), np.array([70, 170, 255])  # orange and blue, which all can tell apart


@dataclass(frozen=True)
class Palette:
    """The values shown as black and as white."""

    black: float
    white: float

    @classmethod
    def of(cls, x: Array) -> "Palette":
        """From uncensored rows, so that no agent can dim its marks by stretching the range."""
        return cls(float(x.min()), float(x.max()))

    def picture(self, row: Array) -> str:
        shares = (row - self.black) / (self.white - self.black or 1)
        return _png(255 * (shares.transpose(1, 2, 0) if len(row) == 3 else shares.mean(axis=0)).clip(0, 1))

    def difference(self, change: Array, gain: float = GAIN) -> str:
        """Black where nothing changed. Each pixel shows the channel that changed most."""
        largest = np.take_along_axis(change, np.abs(change).argmax(axis=0)[None], axis=0)[0, ..., None]
        strength = (gain * np.abs(largest) / (self.white - self.black or 1)).clip(0, 1)
        return _png(strength * np.where(largest > 0, LIGHTER, DARKER))


def _png(levels: Array) -> str:
    from PIL import Image

    file = io.BytesIO()
    Image.fromarray(levels.round().astype(np.uint8)).save(file, "png")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
