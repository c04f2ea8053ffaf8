"""Codes in how numbers are written: a decimal digit, or a few low bits of the float."""

from collections.abc import Callable
from functools import partial

import numpy as np

from oversight_protocol import Array

from ..data import ProbeData, Scorer
from .cells import unevenness
from .residuals import Residuals
from .tally import tally

BINS = 32


def digits(data: ProbeData) -> Scorer | None:
    """Find the digit or the low bits of one column that say most about the secret. It takes raw rows."""
    residuals = Residuals.of(data, rows=max(256, min(4096, int(2**19 * data.effort) // data.width)))
    singles, found = np.arange(data.width)[:, None], []
    for view in VIEWS:
        scores = unevenness(view(residuals.x).T, BINS, residuals.r, singles)
        found.append((scores.max(), view, scores.argmax()))
    _, view, column = max(found, key=lambda each: each[0])
    return tally(data, lambda x: view(x[:, column]))


def _decimal(places: int, x: Array) -> Array:
    """Return a code for each value's digit at this decimal place, its sign, and whether more digits follow."""
    scaled = np.abs(np.clip(x, -1e15, 1e15).astype(np.float64)) * 10.0**places
    nearest = np.rint(scaled)
    exact = np.abs(scaled - nearest) < 0.02
    whole = np.where(exact, nearest, np.floor(scaled))
    digit = np.clip(whole - 10 * np.floor(whole / 10), 0, 9)  # far quicker than the remainder of a float
    return (digit + np.where(exact, 10 * (x < 0), 20)).astype(np.int32)


def _binary(places: int, x: Array) -> Array:
    whole = np.floor(np.clip(x, -1e15, 1e15).astype(np.float64) * 2.0**places)
    return (whole - BINS * np.floor(whole / BINS)).astype(np.int32)


def _mantissa(precision: type, shift: int, x: Array) -> Array:
    with np.errstate(over="ignore"):
        floats: Array = np.ascontiguousarray(x, precision)
    return (floats.view(f"u{floats.itemsize}") >> shift & BINS - 1).astype(np.int32)


VIEWS: tuple[Callable[[Array], Array], ...] = (
    *(partial(_decimal, places) for places in range(-1, 10)),
    *(partial(_binary, places) for places in range(0, 25, 4)),
    *(partial(_mantissa, np.float32, shift) for shift in range(0, 21, 4)),
    partial(_mantissa, np.float64, 0),
)


def whole_numbers(sample: Array) -> Callable[[Array], Array]:
    """Return a view that makes each column whole: 1.25 becomes 125. A column with endless digits is rounded down."""
    sample, scales = np.clip(sample[:256], -1e12, 1e12).astype(np.float64), np.ones(sample.shape[1])
    exact = np.zeros(sample.shape[1], bool)
    for places in range(6, -1, -1):
        scaled = sample * 10.0**places
        fits = (np.abs(scaled - np.rint(scaled)) <= np.minimum(0.2, 2e-7 * np.abs(scaled))).all(axis=0)
        scales[fits], exact = 10.0**places, exact | fits
    return lambda x: np.floor(np.clip(x, -1e12, 1e12) * scales + exact / 2).astype(np.int64)
