"""Probes that learn which directions of a wide row matter, where the searches could try only a few columns.

`moments` finds rough directions in closed form, `refinement` sharpens them, and `probe` alternates the two.
"""

from .probe import directions, sharpen
from .quadratic import quadratic

__all__ = ["directions", "quadratic", "sharpen"]
