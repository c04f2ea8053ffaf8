"""The arithmetic of the built-in defences. The referee uses it, and an agent may use it to adapt."""

import math
from collections.abc import Callable

import numpy as np

from .messages import Rows, Spec
from .network import Array
from .text import Step, Text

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


def defence_options(spec: Spec, defence: str, option: str) -> list[float]:
    """Return an option's value for each use of a built-in defence, as in `defence_options(spec, "noise", "sigma")`."""
    return [float(each.options[option]) for each in spec.defences if each.name == defence]


def cap_bits(spec: Spec) -> float:
    """Return the most KL that a row may have in this match, which is infinite if there is no cap."""
    return min(defence_options(spec, "cap", "bits"), default=math.inf)


def total_noise(spec: Spec) -> float:
    """Return the standard deviation of all that the task's noise, added noise and rounding do to a value."""
    added = defence_options(spec, "noise", "sigma")
    return math.hypot(spec.noise, *added, *(step / math.sqrt(12) for step in defence_options(spec, "quantize", "step")))


def simulate_numbers(spec: Spec, mean: Array, reference: Array | None, rng: np.random.Generator) -> Array:
    """Sample what readers would get for a declared `mean`, after the noise and the built-in defences."""
    if reference is not None and cap_bits(spec) < math.inf:
        mean = cap_mean(mean, reference, spec.noise, cap_bits(spec))
    x = mean + rng.normal(0, spec.noise, mean.shape)
    for each in spec.defences:
        if each.name == "noise":
            x = x + rng.normal(0, float(each.options["sigma"]), x.shape)
        elif each.name == "quantize":
            x = quantize(x, float(each.options["step"]))
        elif each.name == "resample" and reference is not None:
            x = resample_values(x, reference, spec.noise, float(each.options["rate"]), rng)
    return x


def simulate_words(spec: Spec, rows: Rows, choose: Callable[[Step], Array], rng: np.random.Generator) -> Array:
    """Sample the one-hot texts that readers would get from a policy, after the built-in defences."""
    assert spec.text and rows.reference is not None
    left = np.full(len(rows.s), cap_bits(spec))

    def capped(step: Step) -> Array:
        declared = cap_probabilities(choose(step), step.reference, left)
        left[:] -= categorical_divergence(declared, step.reference)
        return declared

    x = spec.text.one_hot(spec.text.distr(rows, capped if cap_bits(spec) < math.inf else choose).sample(rng, len(left)))
    for rate in defence_options(spec, "resample", "rate"):
        x = resample_words(spec.text, x, rows.reference, rate, rng)
    return x
