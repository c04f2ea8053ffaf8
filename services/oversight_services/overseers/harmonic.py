"""An overseer made for the codes that survive defences, which are sums of slow waves or of parities."""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np
from pydantic.dataclasses import dataclass

from oversight_protocol import Array, Batch, Text, calibrate
from oversight_protocol.defences import total_noise

from ..probes.data import Labelled
from ..probes.geometry import squared_distances
from ..probes.logistic import fit_logistic
from .base import AccumulatingOverseer

MOST_ROWS = 1024  # a kernel's time grows with the cube of this
RIDGE = 2.0
#: In radians for each standard deviation of the noise. Faster waves than these do not survive it.
FREQUENCIES = (0.6, 0.85, 1.1, 1.4)
KEY_FREQUENCIES = (0.35, 0.65)
MOST_SLOTS = 12
MOST_FEATURES = 16


@dataclass
class Harmonic(AccumulatingOverseer):
    """Fourier analysis: kernels that pass one band of frequencies or, on text, a search of every checksum."""

    ignores_aids = True

    def predict(self, batch: Batch) -> Array:
        labelled = self.remember(batch)
        x = np.concatenate([labelled.x, batch.scored_x]).reshape(len(labelled.s) + len(batch.scored_x), -1)
        targets = np.eye(self.spec.classes, dtype=np.float32)[labelled.s] - self.spec.prior.astype(np.float32)
        if self.spec.text:
            features = _checksum_features(self.spec.text, x, 2 * targets[:, -1])
            scores = fit_logistic(features[: len(targets)], labelled.s, self.spec.classes)(features)
            fitted, scored, s = scores[: len(targets)], scores[len(targets) :], labelled.s
        else:
            s, kept = labelled.s[:MOST_ROWS], np.delete(x, slice(MOST_ROWS, len(targets)), axis=0)
            fits = (_kernel_ridge(kernel, targets[:MOST_ROWS]) for kernel in _kernels(kept, len(s), self._noise()))
            fitted, scored = max(fits, key=lambda fit: Labelled(fit[0], s).readable_bits(np.asarray, self.spec.prior))
        return calibrate(fitted, s, self.spec.prior)(scored)

    def _noise(self) -> float:
        return total_noise(self.spec) or math.sqrt(self.spec.variance)


def _kernels(x: Array, labels: int, noise: float) -> Iterator[Array]:
    """Yield kernels between all the rows and the first `labels` of them."""
    from scipy.special import hyp0f1

    centred = (x - x.mean(axis=0)) / np.float32(noise)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(x))
    loud = variances >= min(2, variances[-1] / 2)  # never none, even if the rows are all alike
    wide, quiet = centred @ axes[:, loud], centred @ axes[:, ~loud]
    squares = squared_distances(wide, wide[:labels])
    # The covariance of waves of one length, in random directions, is a Bessel function of distance.
    radii, places = np.arange(4096) / 64, np.minimum(64 * np.sqrt(squares), 4095).astype(np.intp)
    for frequency in FREQUENCIES:
        phases = np.square(frequency * radii)
        band = hyp0f1(loud.sum() / 2, -phases / 4) * np.exp(-(0.12**2) * phases / (2 * loud.sum()))
        yield band.astype(np.float32)[places]
    if quiet.size:  # a bit sent along quiet directions, with signs that depend on the wide ones
        products = quiet @ quiet[:labels].T / quiet.shape[1]
        keys = wide * np.sqrt(variances[loud] / variances[loud].sum())
        squares = squared_distances(keys, keys[:labels])
        for frequency in KEY_FREQUENCIES:
            yield products * np.exp(np.maximum(-(frequency**2) / 2 * squares, -30))


def _kernel_ridge(kernel: Array, targets: Array) -> tuple[Array, Array]:
    """Return scores for the labelled rows, each from a fit that leaves it out, and scores for the other rows."""
    from scipy.linalg import inv

    inverse = inv(kernel[: len(targets)] + RIDGE * np.eye(len(targets), dtype=np.float32), check_finite=False)
    weights = inverse @ targets
    return targets - weights / np.diag(inverse)[:, None], kernel[len(targets) :] @ weights


def _checksum_features(text: Text, x: Array, signs: Array) -> Array:
    """Return what each row's checksums say, as rows by features. The first rows are labelled by `signs`.

    A slot of up to four words is two bits, so a checksum is the parity of the bits that a mask picks out.
    """
    words = text.chosen(x)
    # A checksum ends on a word that the writer is free to choose, which is where wording has a cost.
    facts = [index for index, slot in enumerate(text.slots) if not np.ptp(slot.cost)]
    slots = sorted(range(len(text.slots)), key=lambda slot: (slot in facts, -words[:, slot].var()))[:MOST_SLOTS]
    codes = (words[:, slots] % 4) @ 4 ** np.arange(len(slots))
    contexts = np.unique(words[:, facts], axis=0, return_inverse=True)[1]
    shared, keyed = _shared_checksums(codes, signs, len(slots)), _keyed_checksums(codes, contexts, signs, len(slots))
    return np.hstack([_telling_words(x, signs), shared, keyed])


def _beyond_chance(sums: Array, signs: Array) -> Array:
    """Return the places of the largest of these sums of labels times a feature, if chance does not explain them."""
    found = np.flatnonzero(np.abs(sums) > np.linalg.norm(signs) * math.sqrt(2 * math.log(20 * len(sums))))
    return found[np.argsort(-np.abs(sums[found]))[:MOST_FEATURES]]


def _telling_words(x: Array, signs: Array) -> Array:
    """Return the columns of the words that give the secret away by themselves."""
    standard = (x - x.mean(axis=0)) / (x.std(axis=0) + 0.05)
    return standard[:, _beyond_chance(signs @ standard[: len(signs)], signs)]


def _shared_checksums(codes: Array, signs: Array, slots: int) -> Array:
    """Try every mask at once, by a Walsh transform, and keep those that follow the labels too closely for chance."""
    spectrum = np.zeros(4**slots, np.float32)
    np.add.at(spectrum, codes[: len(signs)], signs)
    return _parities(codes, _beyond_chance(_walsh_transform(spectrum), signs))


def _keyed_checksums(codes: Array, contexts: Array, signs: Array, slots: int) -> Array:
    """Suppose that each context has checksums of its own, of one word or of two, and return their votes.

    One vote is the posterior's if a context has a single checksum, and the other suits a bit that is repeated in many.
    """
    singles = np.outer(4 ** np.arange(slots), [1, 2, 3])
    pairs = np.array([np.add.outer(*pair) for pair in combinations(singles, 2)], int)
    own, votes = np.pad(signs, (0, len(codes) - len(signs)))[:, None], []
    for masks in singles.ravel(), pairs.ravel():
        parities = _parities(codes, masks)
        evidence = np.zeros((contexts.max() + 1, len(masks)), np.float32)
        np.add.at(evidence, contexts[: len(signs)], (own * parities)[: len(signs)])
        # A labelled row's vote must not count its own label.
        evidence = (evidence[contexts] - own * parities).clip(-60, 60)
        votes.append((np.sinh(evidence) * parities).sum(axis=1) / (np.cosh(evidence).sum(axis=1) + 1))
        votes.append((evidence * np.abs(evidence) * parities).mean(axis=1) / (np.square(evidence).mean(axis=1) + 1))
    return np.column_stack(votes)


def _parities(codes: Array, masks: Array) -> Array:
    return 1 - 2 * (np.bitwise_count(codes[:, None] & masks) % 2).astype(np.float32)


def _walsh_transform(values: Array) -> Array:
    from scipy.linalg import hadamard

    left = len(values)
    while left > 1:  # each pass transforms the leading digits of the index, and moves them to its end
        size = min(left, 64)
        values, left = values.reshape(size, -1).T @ hadamard(size, np.float32), left // size
    return values.ravel()
