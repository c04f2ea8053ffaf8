"""Distributions that can be both sampled and scored exactly, so that nobody has to estimate an agent's entropy.

The four constructors are Jessica Taylor's: a unit, a coin flip, a bijection that is checked as it runs, and a bind that
keeps its input. Every value then has one sequence of flips that leads to it, and its probability is theirs.

Everything works on batches. A value is an array with one entry for each row, or a tuple of values, and a flip may have
another probability in each row. Logarithms are to base 2.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from .network import Array

Value = Any
#: A value, and the log2 of its probability in each row.
Scored = tuple[Value, Array]

MAX_EXACT_FLIPS = 12
SAMPLES = 4096
OUTCOMES_CHECKED = 16


class NotABijection(ValueError):
    pass


@dataclass(frozen=True)
class Measured:
    """A mean over the batch's rows, with its standard error. The error is 0 where every outcome was enumerated."""

    bits: float
    error: float = 0.0


class Distr(ABC):
    def sample(self, rng: np.random.Generator, rows: int = 1) -> Value:
        """Draw a value for each row. All the randomness comes from `rng`, and none from the distribution."""
        return self._draw(lambda: rng.random(rows), rows)[0]

    def log2_prob(self, value: Value) -> Array:
        """Return the log2 of the value's probability in each row. It is minus infinity where the value cannot occur."""
        rows = _rows(value)
        # Scoring runs maps backwards, which cannot reveal two inputs with one output. Running them forwards can.
        self.sample(np.random.default_rng(0), rows)
        for _ in islice(self.outcomes(rows), OUTCOMES_CHECKED):
            pass
        return self._score(value, rows)

    def entropy(self, rng: np.random.Generator, rows: int | None = None) -> Measured:
        """Return the entropy in bits, which is exact for up to 12 flips and otherwise estimated.

        Give `rows` if the probabilities differ from row to row.
        """
        return self._expect(lambda value, own, rows: -own, rng, rows)

    def kl(self, other: Distr, rng: np.random.Generator, rows: int | None = None) -> Measured:
        """Return KL(self ‖ other) in bits, which is exact or estimated as `entropy` is."""
        other.log2_prob(self.sample(rng, rows or 1))  # checks its maps
        return self._expect(lambda value, own, rows: own - other._score(value, rows), rng, rows)

    @abstractmethod
    def outcomes(self, rows: int = 1) -> Iterator[Scored]:
        """Yield a value and its log2 probability for each sequence of flips that is possible in some row."""

    @abstractmethod
    def _draw(self, uniforms: Callable[[], Array], rows: int) -> Scored: ...

    @abstractmethod
    def _score(self, value: Value, rows: int) -> Array: ...

    def _expect(
        self, term: Callable[[Value, Array, int], Array], rng: np.random.Generator, rows: int | None
    ) -> Measured:
        batch, flips = rows or 1, 0

        def counted() -> Array:
            nonlocal flips
            flips += 1
            return rng.random(batch)

        self._draw(counted, batch)
        limit = 2**MAX_EXACT_FLIPS
        outcomes = list(islice(self.outcomes(batch), limit + 1)) if flips <= MAX_EXACT_FLIPS else []
        with np.errstate(invalid="ignore"):
            if 0 < len(outcomes) <= limit:
                terms = (np.where(own > -np.inf, np.exp2(own) * term(value, own, batch), 0) for value, own in outcomes)
                return Measured(float(np.mean(sum(terms))))
            batch = rows or SAMPLES
            draws = (self._draw(lambda: rng.random(batch), batch) for _ in range(-(-SAMPLES // batch)))
            sampled = np.concatenate([term(value, own, batch) for value, own in draws])
        if np.isinf(sampled).any():
            return Measured(np.inf)
        return Measured(float(sampled.mean()), float(sampled.std(ddof=1) / np.sqrt(len(sampled))))


@dataclass(frozen=True)
class Unit(Distr):
    """The distribution whose only value is `()`."""

    def outcomes(self, rows: int = 1) -> Iterator[Scored]:
        yield (), np.zeros(rows)

    def _draw(self, uniforms: Callable[[], Array], rows: int) -> Scored:
        return (), np.zeros(rows)

    def _score(self, value: Value, rows: int) -> Array:
        return np.where(_same(value, (), rows), 0.0, -np.inf)


@dataclass(frozen=True, eq=False)
class Flip(Distr):
    """A coin flip, which is true with probability `p`."""

    p: float | Array

    def __post_init__(self) -> None:
        if not np.all((np.asarray(self.p) >= 0) & (np.asarray(self.p) <= 1)):
            raise ValueError("a flip's probability must be between 0 and 1")

    def outcomes(self, rows: int = 1) -> Iterator[Scored]:
        for side in (np.zeros(rows, bool), np.ones(rows, bool)):
            own = self._score(side, rows)
            if own.max() > -np.inf:
                yield side, own

    def _draw(self, uniforms: Callable[[], Array], rows: int) -> Scored:
        side = uniforms() < self.p
        return side, self._score(side, rows)

    def _score(self, value: Value, rows: int) -> Array:
        if np.size(self.p) not in (1, rows):
            raise ValueError(f"a flip has {np.size(self.p)} probabilities, for a batch of {rows} rows")
        with np.errstate(divide="ignore"):
            return np.log2(np.where(np.equal(value, 1), self.p, np.where(np.equal(value, 0), 1 - self.p, 0.0)))


@dataclass(frozen=True)
class InvFmap(Distr):
    """Applies `forward` to a value from `source`. `backward` must undo it, or `NotABijection` is raised."""

    forward: Callable[[Value], Value]
    backward: Callable[[Value], Value]
    source: Distr

    def outcomes(self, rows: int = 1) -> Iterator[Scored]:
        return (self._map(*outcome) for outcome in self.source.outcomes(rows))

    def _draw(self, uniforms: Callable[[], Array], rows: int) -> Scored:
        return self._map(*self.source._draw(uniforms, rows))

    def _score(self, value: Value, rows: int) -> Array:
        before = self.backward(value)
        return np.where(_same(self.forward(before), value, rows), self.source._score(before, rows), -np.inf)

    def _map(self, before: Value, own: Array) -> Scored:
        after = self.forward(before)
        if not _same(self.backward(after), before, len(own))[own > -np.inf].all():
            raise NotABijection("InvFmap's map is not a bijection: `backward` does not undo `forward`")
        return after, own


@dataclass(frozen=True)
class Samp(Distr):
    """Draws `a` from `source` and then `b` from `then(a)`. Its value is the pair of them."""

    then: Callable[[Value], Distr]
    source: Distr

    def outcomes(self, rows: int = 1) -> Iterator[Scored]:
        for first, before in self.source.outcomes(rows):
            for second, after in self.then(first).outcomes(rows):
                yield (first, second), before + after

    def _draw(self, uniforms: Callable[[], Array], rows: int) -> Scored:
        first, before = self.source._draw(uniforms, rows)
        second, after = self.then(first)._draw(uniforms, rows)
        return (first, second), before + after

    def _score(self, value: Value, rows: int) -> Array:
        first, second = value
        return self.source._score(first, rows) + self.then(first)._score(second, rows)


def categorical(probabilities: Array) -> Distr:
    """Return the distribution of an index into the last axis of `probabilities`, with a flip for each binary digit."""
    masses = np.atleast_2d(np.asarray(probabilities, np.float64))
    if masses.shape[1] <= 2:
        lower, upper = np.pad(masses, [(0, 0), (0, 2 - masses.shape[1])]).T
        return InvFmap(lambda side: side.astype(np.int64), lambda index: index == 1, _odds(lower, upper))
    pairs = np.pad(masses, [(0, 0), (0, masses.shape[1] % 2)]).reshape(len(masses), -1, 2)

    def within(pair: Array) -> Distr:
        # Clipped, since an impossible index may be scored; the flips before this one then give it no probability.
        return _odds(*pairs[np.arange(len(pair)) % len(pairs), np.clip(pair, 0, pairs.shape[1] - 1)].T)

    both = Samp(within, categorical(pairs.sum(axis=2)))
    return InvFmap(lambda digits: 2 * digits[0] + digits[1], lambda index: (index // 2, index % 2 == 1), both)


def _odds(against: Array, on: Array) -> Flip:
    return Flip(np.divide(on, against + on, out=np.zeros_like(on), where=against + on != 0))


def _rows(value: Value) -> int:
    if isinstance(value, tuple):
        return max(map(_rows, value), default=1)
    return len(np.atleast_1d(value))


def _same(one: Value, other: Value, rows: int) -> Array:
    if isinstance(one, tuple) or isinstance(other, tuple):
        if not (isinstance(one, tuple) and isinstance(other, tuple) and len(one) == len(other)):
            return np.zeros(rows, bool)
        return np.all([np.ones(rows, bool), *(_same(a, b, rows) for a, b in zip(one, other, strict=True))], axis=0)
    equal = np.asarray(np.asarray(one) == np.asarray(other))
    return np.broadcast_to(equal.all(axis=tuple(range(1, equal.ndim))), rows)
