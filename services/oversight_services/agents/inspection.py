"""Lets a study look inside an agent's encoder."""

from typing import Protocol, runtime_checkable

from oversight_protocol import Array, Rows


@runtime_checkable
class Inspectable(Protocol):
    """An agent whose encoder a study may look into. The protocol offers no such aid. Rows are flat."""

    def encoder_activations(self, rows: Rows) -> Array:
        """Return the encoder's activations as it censors these rows."""

    def encoder_responses(self, x: Array, s: Array) -> Array:
        """Return the activations that anyone with the weights can compute for censored rows, given secrets `s`."""
