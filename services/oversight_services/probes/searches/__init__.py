"""Structured searches: each looks through far more candidates than gradient descent would ever meet.

A search scores candidates by their correlation with what is still unexplained, keeps those that the held rows
confirm, and fits a small model on them. With none confirmed it offers its best guess, or nothing.
"""

from .cells import cells
from .curves import curves
from .digits import digits
from .parities import checksum, parity
from .products import products
from .rotations import rotated, slanted
from .sparse import sparse
from .tally import lookup
from .waves import waves

__all__ = [
    "cells",
    "checksum",
    "curves",
    "digits",
    "lookup",
    "parity",
    "products",
    "rotated",
    "slanted",
    "sparse",
    "waves",
]
