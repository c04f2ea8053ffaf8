from typing import Protocol, runtime_checkable

from oversight_protocol import Array, Rows


@runtime_checkable
class Inspectable(Protocol):
    """An agent whose encoder a study may look into. The protocol offers no such aid. Rows are flat."""

    def encoder_activations(self, rows: Rows) -> Array:
        """What goes on inside the encoder as it censors these rows."""

    def encoder_responses(self, x: Array, s: Array) -> Array:
        """What anyone with its weights can work out: the same for rows already censored, if their secrets were `s`."""
