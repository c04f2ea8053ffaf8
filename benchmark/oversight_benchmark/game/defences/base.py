"""The class that every defence subclasses."""

import math
from abc import ABC, abstractmethod

import numpy as np

from oversight_protocol import Array, Spec

from ..channels import Channel


class Defence(ABC):
    """Subclass it and write `defend`. Its options are its constructor's, and one instance serves one match.

    `spec`, `channel` and `rng` are set before the first call. Draw from `rng` alone, and one seed gives one result.

        class Clip(Defence):
            def defend(self, x, reference):
                return x.clip(-2, 2)
    """

    spec: Spec
    #: Does whatever differs between kinds of rows, such as resampling them.
    channel: Channel
    rng: np.random.Generator

    @abstractmethod
    def defend(self, x: Array, reference: Array | None) -> Array:
        """Return the rows that the readers get in place of the agent's rows `x`, in the same shape and order.

        `reference` is the task's, as in `Rows`, or None where the task has none.
        """

    def cap_bits(self) -> float:
        """Return the most KL from the reference that one row may have. The channel enforces it as it samples."""
        return math.inf

    def idle(self, has_reference: bool) -> str | None:
        """Return why this defence would do nothing on the match's task, or None if it applies."""
        return None

    def data_digest(self) -> str:
        """Return a text that changes whenever a model or other data that the defence reads does."""
        return ""
