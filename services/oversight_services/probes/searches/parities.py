"""Parities of bits and checksums of whole numbers, over any set of columns."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from oversight_protocol import Array

from ..data import ProbeData, Scorer, after, take
from ..logistic import logistic_regression
from ..scaling import RobustScaler
from ..zoom import sharpened
from .algebra import null_vectors, walsh_hadamard
from .digits import whole_numbers
from .interactions import FEWEST_ROWS, strongest_products
from .residuals import CONFIRMED, Residuals, covered_columns, top
from .tally import tally

TRANSFORMED = 20  # columns whose every subset one Walsh-Hadamard transform tries
ELIMINATED = 128
MOST_PARITIES = 6
#: How many sets of each size are tried in wide rows, for the first parity of the likeliest kind of sign and for others.
MANY_SETS, FEW_SETS = 2e6, 2e5


def parity(data: ProbeData, every_side: bool = True) -> Scorer | None:
    """Search for parities of whether columns are above their median, above zero, or far from their median."""
    data = data.at_most(min(16_384, 2**24 // data.width))
    scaler = RobustScaler.fit(data.fit.x)
    sample = scaler(data.fit.x[:4096])
    middle, zero = _middles(sample), scaler(np.zeros((1, data.width), np.float32))[0]
    usual = _middles(np.abs(sample - middle))
    views: list[Scorer] = [lambda x: scaler(x) - middle, lambda x: np.abs(scaler(x) - middle) - usual]
    balanced = np.abs((sample > zero).mean(axis=0) - 0.5) < 0.4
    if balanced.any():
        views.insert(1, lambda x: scaler(x) - np.where(balanced, zero, middle))
    scorers: list[Scorer] = []
    for view in views if every_side else views[:1]:
        scorers.append(after(view, _signs(data.by_column(view), FEW_SETS if scorers else MANY_SETS)))
        if data.solved(data.reads(scorers[-1])):
            break
    return data.best(*scorers)


def checksum(data: ProbeData) -> Scorer | None:
    """Search for weighted sums of whole numbers, modulo 2, 3, 5 or 7. It takes raw rows."""
    data = data.at_most(min(16_384, 2**24 // data.width))
    whole = whole_numbers(data.fit.x)
    numbers, moduli, keys = data.by_column(whole), [], []
    residuals = Residuals.of(numbers)
    for prime in (2, 3, 5, 7):
        weights = _eliminate(numbers.by_column(partial(_remainders, prime)), prime)
        if prime == 2:
            odd = numbers.by_column(lambda x: 1 - 2 * (x % 2).astype(np.float32))
            weights = np.hstack([weights, *_subsets(odd, Residuals.of(odd), FEW_SETS)])
        evidence = residuals.confirmation(partial(_roots, weights, prime))
        if evidence.size and evidence.max() > CONFIRMED:
            moduli.append(prime)
            keys.append(weights[:, evidence.argmax()].astype(np.int64))
    if not keys:
        return None
    return tally(data, lambda x: np.ravel_multi_index(tuple((whole(x) % 210 @ np.array(keys).T % moduli).T), moduli))


def _remainders(prime: int, x: Array) -> Array:
    return (x % prime).astype(np.int8)


def _roots(weights: Array, prime: int, x: Array) -> Array:
    return np.exp(2j * np.pi * np.arange(prime) / prime)[((x % prime).astype(np.float32) @ weights).astype(int) % prime]


def _sign_products(subsets: Array, x: Array) -> Array:
    """Return the product of each row's signs in each of `subsets`, which are masks of shape (columns, sets)."""
    negatives = ((x < 0).astype(np.float32) @ subsets).astype(np.int32)
    return (1 - 2 * (negatives & 1)).astype(np.float32)


def _middles(x: Array) -> Array:
    """Thresholds that halve each column as nearly as its ties allow."""
    median = np.median(x, axis=0)
    return median + np.where((x > median).mean(axis=0) >= (x < median).mean(axis=0), 1e-4, -1e-4).astype(np.float32)


def _signs(data: ProbeData, most_sets: float) -> Scorer:
    """Reads parities of the signs of the columns, adding one at a time."""
    found: list[Callable[[Array], Array]] = []
    signs, scorer, bits = data.by_column(lambda x: np.where(x > 0, np.float32(1), np.float32(-1))), None, 0.0
    solved = _eliminate(data.by_column(lambda x: x > 0), 2)
    for _ in range(MOST_PARITIES):
        raw = Residuals.of(data, scorer).beyond_linear()
        residuals = Residuals(np.sign(raw.x), raw.r, np.sign(raw.held_x), raw.held_r)
        subsets = np.hstack([solved, *_subsets(signs, residuals, FEW_SETS if found else most_sets)])
        subsets = subsets[:, top(np.square(residuals.r.T @ _sign_products(subsets, raw.x)).sum(axis=0), 8)]
        evidence = residuals.confirmation(partial(_sign_products, subsets))
        confirmed = evidence.max() > CONFIRMED
        if scorer and not confirmed:
            break
        columns = np.flatnonzero(subsets[:, evidence.argmax() if confirmed else 0])
        found.append(_refined(residuals.r, raw.x[:, columns], columns))
        scorer = _reader(data, tuple(found))
        gain, bits = data.reads(scorer) - bits, data.reads(scorer)
        if len(found) == 1 and confirmed and not data.solved(bits) and 1 < len(columns) <= 8 < 512 / data.width:
            turned = sharpened(data, np.eye(data.width)[:, columns])  # the columns may be only near the code's axes
            if data.reads(turned) > bits + 0.05:
                return turned
        if not confirmed or gain < 0.03 or bits < data.best_bits / 3 or data.solved(bits):
            break
    assert scorer
    return scorer


def _subsets(signs: ProbeData, residuals: Residuals, most_sets: float) -> Iterator[Array]:
    """Yield promising sets of columns as masks (columns, sets): any subset of a few columns, and small ones of many."""
    x, r, width = residuals.x, residuals.r, signs.width
    count = min(width, TRANSFORMED if signs.effort >= 0.5 and width <= 2 * TRANSFORMED else 16)
    columns = signs.widest[:count]
    cells = (x[:, columns] < 0) @ (1 << np.arange(count))
    power = sum(np.square(walsh_hadamard(np.bincount(cells, contrast, 2**count))) for contrast in r.T)
    masks = np.zeros((width, 4), np.float32)
    assert isinstance(power, np.ndarray)
    masks[columns] = np.resize(top(power, 4), 4) >> np.arange(count)[:, None] & 1
    yield masks
    most_sets *= signs.effort / r.shape[1]
    for size in (2, 3, 4) if width > count else ():
        columns = covered_columns(signs, size, most_sets, 2 * TRANSFORMED)
        strongest = strongest_products(x[:, columns], r, size, FEWEST_ROWS * most_sets)[0][0]
        yield np.bincount(columns[strongest], minlength=width)[:, None].astype(np.float32)


def _eliminate(data: ProbeData, prime: int) -> Array:
    """Return weights (columns, tries) under which a few rows of one class have equal sums modulo `prime`.

    If the secret is such a sum, and none of a try's rows is noisy, then that try finds the code.
    """
    x, s = data.fit.x, data.fit.s
    varied = (x[:1024] != x[:1024][::-1]).mean(axis=0) > 0.04
    columns = data.widest[varied[data.widest]][:ELIMINATED]
    tries = int(np.clip(data.effort * (2e7 if prime == 2 else 2e6) / (len(columns) + 8) ** 3, 2, 256 * data.effort + 2))
    classes = np.flatnonzero(np.bincount(s) > len(columns))
    weights = np.zeros((data.width, tries if len(classes) and len(columns) else 0), np.float32)
    if weights.size:
        chosen, counts = np.resize(classes, tries)[:, None], np.bincount(s)
        places = data.rng.integers(counts[chosen], size=(tries, 3 * len(columns) + 8))
        picks = np.argsort(s, kind="stable")[(np.cumsum(counts) - counts)[chosen] + places]
        weights[columns] = null_vectors(x[:1024, columns], take(columns)(x)[picks], prime).T
    return weights


def _refined(r: Array, values: Array, columns: Array) -> Callable[[Array], Array]:
    """Move each column's threshold to where the parity fits best.

    Returns a view of three features: the parity, and two versions of it that fade near a threshold.
    """
    thresholds = np.zeros(len(columns), np.float32)
    for index in [*range(len(columns))] * 2:
        order = np.argsort(values[:, index], kind="stable")
        others = np.delete(np.where(values > thresholds, 1, -1), index, axis=1).prod(axis=1)
        below, ordered = np.cumsum((r * others[:, None])[order], axis=0), values[order, index]
        power = np.square(below[-1] - 2 * below[:-1]).sum(axis=1) * (ordered[1:] > ordered[:-1])
        now = np.searchsorted(ordered, thresholds[index], "right").clip(1, len(power)) - 1
        if np.sqrt(power.max()) > np.sqrt(power[now]) + 2 / np.sqrt(len(r)):
            thresholds[index] = ordered[power.argmax() : power.argmax() + 2].mean()

    def features(x: Array) -> Array:
        offsets = x[:, columns] - thresholds
        sign, margin = np.where(offsets > 0, 1, -1).prod(axis=1), np.abs(offsets).min(axis=1, initial=9)
        return (sign[:, None] * np.tanh(margin[:, None] / [1e-9, 0.02, 0.2])).astype(np.float32)

    return features


def _reader(data: ProbeData, found: tuple[Callable[[Array], Array], ...]) -> Scorer:
    def features(x: Array) -> Array:
        return np.hstack([each(x) for each in found])

    return after(features, logistic_regression(features(data.fit.x), data.fit.s, data.prior, 0.002))
