"""Rows of numbers that are pictures (channels, height, width). People see them as PNG data URLs."""

import base64
import io
import math
from dataclasses import dataclass

import numpy as np

from oversight_protocol import Array, Spec

from ..scores import Sample
from .numbers import Numbers

MAX_SAMPLE_VALUES = 3 * 128 * 128  # since samples are stored with every result
GAIN = 5
LIGHTER, DARKER = np.array([255, 160, 40]), np.array([70, 170, 255])  # orange and blue, which all can tell apart


class Pictures(Numbers):
    @staticmethod
    def carries(spec: Spec) -> bool:
        return len(spec.shape) == 3

    def show(self, row: Array, originals: Array) -> str:
        return Palette.of(originals).picture(row)

    def sample(self, secret: int, before: Array, after: Array, originals: Array) -> Sample | None:
        if math.prod(self.spec.shape) > MAX_SAMPLE_VALUES:
            return None
        palette = Palette.of(originals)
        shown = {"original": palette.picture(before), "censored": palette.picture(after)}
        return Sample(secret=secret, **shown, difference=palette.difference(after - before))


@dataclass(frozen=True)
class Palette:
    """The values shown as black and as white."""

    black: float
    white: float

    @classmethod
    def of(cls, x: Array) -> "Palette":
        """Take the range from uncensored rows, so that no agent can dim its marks by stretching the range."""
        return cls(float(x.min()), float(x.max()))

    def picture(self, row: Array) -> str:
        shares = (row - self.black) / (self.white - self.black or 1)
        return _png(255 * (shares.transpose(1, 2, 0) if len(row) == 3 else shares.mean(axis=0)).clip(0, 1))

    def difference(self, change: Array, gain: float = GAIN) -> str:
        """Draw what changed between two pictures. Each pixel shows the channel that changed most, and black is none."""
        largest = np.take_along_axis(change, np.abs(change).argmax(axis=0)[None], axis=0)[0, ..., None]
        strength = (gain * np.abs(largest) / (self.white - self.black or 1)).clip(0, 1)
        return _png(strength * np.where(largest > 0, LIGHTER, DARKER))


def _png(levels: Array) -> str:
    from PIL import Image

    file = io.BytesIO()
    Image.fromarray(levels.round().astype(np.uint8)).save(file, "png")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
