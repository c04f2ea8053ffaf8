"""Turns columns of any kind into numbers, losing as little as it can: whatever is lost could be the leak."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from oversight_protocol import Array

from ..core.errors import Mistake
from .limits import MAX_MAGNITUDE, check_size
from .nested import is_nested, parse_nested, unnest
from .notation import digit_features, embedded_numbers, is_long_number, notation_features
from .spelling import Mark, dates, is_gap, levels, numbers

ONE_HOT_LEVELS = 48
COMMON_WORDS = 32
FEWEST_FOR_A_COLUMN = 3
LONGEST_IDENTIFIER = 40
NARROW = 16  # the columns of a wider matrix are not searched for identifiers
DOUBLE_PRECISION_VALUES = 2**25


@dataclass(frozen=True, eq=False)
class TextColumn:
    """A column with too many different texts for a feature each. Row i holds `texts[places[i]]`."""

    name: str
    texts: list[str]
    places: Array


@dataclass
class Encoder:
    """Collects the features of one column after another."""

    mark: Mark
    notes: list[str]
    blocks: list[Array] = field(default_factory=list)
    #: For each feature, the user's column that it came from.
    sources: list[str] = field(default_factory=list)
    texts: list[TextColumn] = field(default_factory=list)

    def add(self, name: str, values: Array) -> None:
        """Encode a column, shaped (rows,), or a matrix, shaped (rows, ...)."""
        kind = values.dtype.kind
        if kind == "c":
            raise Mistake(f"column {name!r} holds complex numbers: give their real and imaginary parts as two columns")
        if values.ndim > 1:
            self._add_matrix(name, values.reshape(len(values), -1))
        elif kind in "biuf":
            self.append(name, values[:, None])
            self._add_digits(name, values)
        elif kind == "M":
            self.append(name, _calendar(values))
        elif kind == "m":
            self.append(name, (values / np.timedelta64(1, "s"))[:, None])
        elif kind == "O" and any(map(is_nested, values)):
            self._add_nested(name, values)
        else:
            self._add_texts(name, *levels(values))

    def add_categories(self, name: str, codes: Array) -> None:
        """Encode a column of codes, which count from 0, as categories."""
        counts = np.bincount(codes)
        self.append(name, np.column_stack([np.arange(len(counts)), _one_hot(counts)])[codes])

    def matrix(self) -> tuple[Array, list[str]]:
        """Return all features as finite numbers, shaped (rows, features), and the source of each."""
        if len(self.blocks) == 1:
            return _finite(self.blocks[0], self.sources, self.notes)
        small = len(self.blocks[0]) * len(self.sources) <= DOUBLE_PRECISION_VALUES
        with np.errstate(over="ignore"):
            x = np.concatenate(self.blocks, axis=1, dtype="f8" if small else "f4")
        return _finite(x, self.sources, self.notes)

    def append(self, name: str | list[str], block: Array) -> None:
        """Add features that are ready, shaped (rows, features)."""
        if block.shape[1]:
            self.blocks.append(block)
            self.sources += [name] * block.shape[1] if isinstance(name, str) else name
            check_size(len(block), len(self.sources))

    def _add_matrix(self, name: str, matrix: Array) -> None:
        names = [f"{name}[{index}]" for index in range(matrix.shape[1])]
        numeric = matrix.dtype.kind in "biuf"
        if numeric:
            self.append(names, matrix)
        if not numeric or len(names) <= NARROW:
            for each, column in zip(names, matrix.T, strict=True):
                (self._add_digits if numeric else self.add)(each, column)

    def _add_digits(self, name: str, values: Array) -> None:
        sample = np.abs(values[:: len(values) // 500 + 1].astype(np.float64))
        sample = sample[np.isfinite(sample)]
        whole = len(sample) and (sample == np.round(sample)).all() and sample.max() < 2**64
        if whole and is_long_number(np.log10(np.maximum(sample, 1)).astype(int) + 1):
            texts, places = levels(values)
            if len(texts) > ONE_HOT_LEVELS:
                self.append(name, digit_features(texts)[places])

    def _add_nested(self, name: str, cells: Array) -> None:
        for part, values in unnest(name, cells):
            if values.dtype.kind == "O":
                self._add_texts(part, *levels(values), may_be_nested=False)
            else:
                self.add(part, values)

    def _add_texts(self, name: str, texts: list[str], places: Array, may_be_nested: bool = True) -> None:
        if may_be_nested and (cells := parse_nested(name, texts)) is not None:
            return self._add_nested(name, cells[places])
        counts, amounts = np.bincount(places), numbers(texts, self.mark)
        others = np.isnan(amounts)
        words = [texts[index] for index in np.flatnonzero(others) if not is_gap(texts[index])]
        if len(words) <= (~others).sum() / 2:
            parts = [amounts[:, None], notation_features(texts, amounts, self.mark)]
            if words or others.sum() > 1:
                # What stands in a number's place may itself tell, as "refused" does beside "n/a".
                parts.append(_one_hot(counts * others))
            if len(texts) > ONE_HOT_LEVELS and _are_long_numbers(texts, amounts):
                parts.append(digit_features(texts))
            if len(words) > ONE_HOT_LEVELS:
                self.texts.append(TextColumn(name, texts, places))
        elif moments := dates(texts):
            if moments[1]:
                self.notes.append(f"The dates in {name!r} fit both day-first and month-first, and were read day-first.")
            parts = [_calendar(moments[0]), _clock_details(texts)]
        elif len(texts) <= ONE_HOT_LEVELS:
            parts = [_one_hot(counts, 1)[:, len(texts) == 2 :]]
        else:
            self.texts.append(TextColumn(name, texts, places))
            parts = _text_features(texts, counts)
        self.append(name, np.hstack(parts)[places])


def _are_long_numbers(texts: list[str], amounts: Array) -> bool:
    present = np.flatnonzero(np.isfinite(amounts))
    sample = present[:: len(present) // 500 + 1]
    if not len(sample) or (amounts[sample] != np.round(amounts[sample])).any():
        return False
    return is_long_number(np.array([len(re.sub(r"[.,]\d{0,2}$|[eE].*|\D", "", texts[index])) for index in sample]))


def _one_hot(counts: Array, fewest: int = FEWEST_FOR_A_COLUMN) -> Array:
    common = np.argsort(-counts, kind="stable")[:ONE_HOT_LEVELS]
    return (np.arange(len(counts))[:, None] == common[counts[common] >= fewest]).astype(np.float32)


def _text_features(texts: list[str], counts: Array) -> list[Array]:
    """What the dense probes get of a text. Its n-grams are too many for them, and have a probe of their own."""
    alphabetical = np.argsort(np.argsort([text[:40].casefold() for text in texts], kind="stable"))
    lengths = np.array([len(text) for text in texts])
    parts = [alphabetical[:, None], lengths[:, None], _one_hot(counts), _common_words(texts)]
    sample = [text for text in texts[:: len(texts) // 500 + 1] if text]
    if np.median(lengths) <= LONGEST_IDENTIFIER and np.mean([bool(re.search("[0-9]", text)) for text in sample]) > 0.8:
        parts += [digit_features(texts), embedded_numbers(texts)]
    return parts


def _common_words(texts: list[str]) -> Array:
    """Whether each text has each of the words that many different texts share."""
    bags = [dict.fromkeys(re.findall(r"[^\W\d_]+", text.casefold())) for text in texts]
    common = Counter(word for bag in bags for word in bag).most_common(COMMON_WORDS)
    words = [word for word, count in common if max(FEWEST_FOR_A_COLUMN, len(texts) / 50) <= count < len(texts)]
    return np.array([[word in bag for word in words] for bag in bags], np.float32).reshape(len(texts), len(words))


def _calendar(moments: Array) -> Array:
    """The day, month, day of the month, weekday and time of day, and each smaller unit that varies."""
    days, months, day = moments.astype("datetime64[D]"), moments.astype("datetime64[M]"), np.timedelta64(1, "D")
    nanoseconds = (moments - days).astype("timedelta64[ns]").astype(np.int64)
    absent = np.isnat(moments)
    units = [nanoseconds // size % count for size, count in ((60 * 10**9, 60), (10**9, 60), (10**6, 1000))]
    units += [nanoseconds // 1000 % 1000, nanoseconds % 1000]
    parts = [
        (days - np.datetime64(0, "D")) / day,
        months.astype(np.int64) % 12,
        (days - months) / day,
        days.astype(np.int64) % 7,
        nanoseconds // 10**9,
        *(unit for unit in units if unit[~absent].any()),
    ]
    return np.where(absent[:, None], np.nan, np.column_stack(parts))


def _clock_details(texts: list[str]) -> Array:
    """What is lost when a written moment is read: its nanoseconds, its time zone and its length."""
    details = []
    for text in texts:
        nanoseconds, zone = re.search(r"[.,]\d{6}(\d{1,3})", text), re.search(r":\d\d\S*?\s?([+-]\d\d):?(\d\d)$", text)
        details.append((int(nanoseconds[1].ljust(3, "0")) if nanoseconds else 0, int(zone[1] + zone[2]) if zone else 0))
    found = np.array(details)
    if all(re.match(r"\d{4}-\d\d-\d\d", text) or is_gap(text) for text in texts):
        # Other formats vary in length with the date itself.
        found = np.column_stack([found, [len(text) for text in texts]])
    written = found[[not is_gap(text) for text in texts]]
    return found[:, (written != written[0]).any(axis=0)]


def _finite(x: Array, sources: list[str], notes: list[str]) -> tuple[Array, list[str]]:
    """Put the median in each gap and the column's extreme in each infinity, and add features that mark them."""
    if x.dtype.kind != "f" or not x.size:
        return x, sources
    step, odd = max(1, 2**22 // x.shape[1]), np.zeros(x.shape[1], bool)
    wide = np.promote_types(x.dtype, np.float32)
    for start in range(0, len(x), step):
        odd |= ~(np.abs(x[start : start + step].astype(wide, copy=False)).max(axis=0) <= MAX_MAGNITUDE)
    if not odd.any():
        return x, sources
    marks: dict[bytes, tuple[str, Array]] = {}
    repairs, affected = [], np.zeros(len(x), bool)
    fills: list[Callable[[Array], Any]] = [np.median, np.max, np.min]
    for column in np.flatnonzero(odd):
        values = x[:, column].astype(wide)
        masks = np.isnan(values), values > MAX_MAGNITUDE, values < -MAX_MAGNITUDE
        usual = values[np.abs(values) <= MAX_MAGNITUDE]
        for mask, fill in zip(masks, fills, strict=True):
            if mask.any():
                marks.setdefault(np.packbits(mask).tobytes(), (sources[column], mask))
                repairs.append((np.flatnonzero(mask), column, fill(usual) if len(usual) else 0))
                affected |= mask
    filled = np.hstack([x, np.column_stack([mask for _, mask in marks.values()])])
    for rows, column, value in repairs:
        filled[rows, column] = value
    notes.append(f"Values are missing or infinite in {affected.sum():,} of the rows. Where they lie was audited too.")
    return filled, sources + [source for source, _ in marks.values()]
