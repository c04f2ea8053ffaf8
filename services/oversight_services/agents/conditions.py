"""What the task and its defences leave for a code in rows of numbers."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from oversight_protocol import Array, Spec
from oversight_protocol.defences import cap_bits, cap_radius, defence_options, total_noise

#: In standard deviations of the noise. A longer move gains nothing, since the decoder is already sure.
LONGEST_MOVE = 6
#: A code plans for at least this share of its move to survive resampling, which keeps its weights finite.
LEAST_KEPT = 0.01
SAMPLE_ROWS = 2048


@dataclass(frozen=True, eq=False)
class Conditions:
    """The censored training rows, the noise that readers see on them, and how far a code can move one."""

    rows: Array
    noise: float
    #: The length of the move that readers see, on average.
    reach: float
    #: The share of a move that survives resampling. An agent divides its move by this before it declares it.
    kept: float
    #: The rows' principal directions, widest first, and their standard deviations along each.
    directions: Array
    spreads: Array

    @classmethod
    def of(cls, spec: Spec, x: Array, censored: Array) -> Self:
        """Work them out from the task, the defences in its spec, and flat rows before and after censoring."""
        noise, columns = total_noise(spec), x.shape[1]
        kept = max(LEAST_KEPT, math.prod(1 - rate for rate in defence_options(spec, "resample", "rate")))
        spare = max(0, spec.budget - spec.distortion(x, censored).mean()) * spec.variance * columns
        move = min(math.sqrt(spare), cap_radius(spec.noise, cap_bits(spec)), LONGEST_MOVE * noise / kept**2)
        # Resampling undoes the move in some columns and not in others, which acts as more noise.
        noise = math.hypot(noise, move * math.sqrt(kept * (1 - kept) / columns))
        sample = censored[:SAMPLE_ROWS]
        spreads, directions = np.linalg.svd(sample - sample.mean(axis=0), full_matrices=False)[1:]
        return cls(censored, noise, kept * move, kept, directions, spreads / math.sqrt(len(sample)))

    @property
    def quiet(self) -> Array:
        """The directions in which the rows vary by much less than the noise does."""
        return self.directions[self.spreads < self.noise / 2]
