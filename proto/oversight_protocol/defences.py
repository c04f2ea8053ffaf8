"""The arithmetic of the built-in defences. The referee uses it, and an agent may use it to adapt."""

import math

import numpy as np

from .network import Array
from .text import Text

BISECTIONS = 24
#: A row with fewer bits than this left to spend gets the reference itself, which saves searching at every later step.
SPENT_BITS = 1e-5


def gaussian_divergence(mean: Array, reference: Array, noise: float) -> Array:
    """Return each row's KL in bits between Gaussians with these two means and this standard deviation."""
    offsets = (mean - reference).reshape(len(mean), -1)
    return np.vecdot(offsets, offsets) / (2 * noise**2 * math.log(2))


def cap_radius(noise: float, bits: float) -> float:
    """Return how far a row of numbers may lie from its reference under a cap of `bits`."""
    return noise * math.sqrt(2 * math.log(2) * bits)


def cap_mean(mean: Array, reference: Array, noise: float, bits: float) -> Array:
    """Move each row of `mean` straight towards its reference, until its KL is at most `bits`."""
    divergence = gaussian_divergence(mean, reference, noise)
    if not (over := divergence > bits).any():
        return mean
    kept = np.sqrt(np.divide(bits, divergence, out=np.ones_like(divergence), where=over))
    return reference + kept.reshape(-1, *[1] * (mean.ndim - 1)) * (mean - reference)


def categorical_divergence(declared: Array, reference: Array) -> Array:
    """Return each row's KL(declared ‖ reference) in bits. Both hold probabilities, as rows by words."""
    ratios = np.divide(declared, reference, out=np.ones_like(declared), where=declared > 0)
    return (declared * np.log2(ratios)).sum(axis=1)


def cap_probabilities(declared: Array, reference: Array, bits: Array) -> Array:
    """Mix as little of the reference into each row of `declared` as brings its KL within that row's `bits`.

    A text's cap covers all of its words, so `bits` is the cap less what the row's earlier words have spent.
    """
    if np.isinf(bits).all():
        return declared
    capped = np.where(bits[:, None] < SPENT_BITS, reference, declared)
    over = np.flatnonzero((bits >= SPENT_BITS) & (categorical_divergence(declared, reference) > bits))
    if len(over):
        base, change, kept = reference[over], declared[over] - reference[over], np.zeros((len(over), 1))
        for step in 0.5 ** np.arange(1, BISECTIONS + 1):  # the KL rises with the share that is kept
            kept[categorical_divergence(base + (kept + step) * change, base) <= bits[over]] += step
        capped[over] = base + kept * change
    return capped


def quantize(x: Array, step: float) -> Array:
    """Round each value to the nearest multiple of `step`."""
    return np.rint(x / step) * step


def resample_values(x: Array, reference: Array, noise: float, rate: float, rng: np.random.Generator) -> Array:
    """Replace each value, with probability `rate`, by the reference's value plus new noise."""
    redrawn, resampled = np.flatnonzero(rng.random(x.size, np.float32) < rate), x.flatten()
    resampled[redrawn] = reference.ravel()[redrawn] + noise * rng.standard_normal(len(redrawn), np.float32)
    return resampled.reshape(x.shape)


def resample_words(text: Text, x: Array, reference: Array, rate: float, rng: np.random.Generator) -> Array:
    """Replace each word of one-hot texts, with probability `rate`, by one that f draws after the words before it."""
    chosen = text.chosen(x)
    for slot in range(len(text.slots)):
        redrawn = np.flatnonzero(rng.random(len(x)) < rate)
        totals = text.next_words(reference[redrawn], chosen[redrawn, :slot]).cumsum(axis=1)
        chosen[redrawn, slot] = (totals <= rng.random((len(redrawn), 1)) * totals[:, -1:]).sum(axis=1)
    return text.one_hot(chosen)
