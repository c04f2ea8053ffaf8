"""Pairs each row with its labels: by a key if the two tables share one, and otherwise by position."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from oversight_protocol import Array

from ..core.errors import Mistake
from .columns import Columns
from .secrets import ABSENT, identify
from .spelling import TEXT, dates, folded, is_gap, levels

MOST_COMPARED = 64  # columns of each table
KEY_NAME = re.compile(r"(?i:(?:\b|_)(?:id|key|uuid|no|nr|name|e?mail)(?:\b|_))|[a-z]I[dD]\b")
INDEX_NAME = re.compile(r"column 1|unnamed: ?\d+(\.\d+)?|index|level 0|index level \d+")


@dataclass(frozen=True, eq=False)
class _Pair:
    """A column of the rows and one of the labels, with their values numbered alike."""

    name: str
    label_name: str
    ours: Array
    theirs: Array
    #: Whether the values could be identifiers, and not measurements.
    exact: bool

    @property
    def in_step(self) -> bool:
        return len(self.ours) == len(self.theirs) and np.mean(self.ours == self.theirs).item() >= 0.99

    @property
    def reordered(self) -> bool:
        """Whether they hold the same values in another order."""
        return np.array_equal(np.sort(self.ours), np.sort(self.theirs)) and not self.in_step

    @property
    def distinct(self) -> int:
        return len(np.unique(self.theirs))

    def matches(self, secrets: Array) -> Array | None:
        """For each row, the place of its labels or ABSENT. None if one key has different secrets."""
        known = np.flatnonzero(self.theirs != ABSENT)
        places = np.full(max(self.ours.max(), self.theirs.max()) + 2, ABSENT)
        places[self.theirs[known]] = known
        return places[self.ours] if (secrets[places[self.theirs[known]]] == secrets[known]).all() else None


def label_places(rows: Columns, labels: Columns, secrets: Sequence[str], on: Sequence[str]) -> Array | None:
    """Return the place of each row's labels, with ABSENT where it has none, or None if they are in step already.

    `on` names the columns of the key, each as "name" or as "name in the rows=name in the labels".
    """
    if any(labels.get(name).ndim > 1 for name in secrets):
        codes = np.arange(labels.length)[:, None]
    else:
        codes = np.column_stack([identify(labels.get(name))[0] for name in secrets])
    if on:
        return _join_on(rows, labels, on, codes)
    pairs = _shared_columns(rows, labels, secrets)
    keys = [pair for pair in pairs if pair.exact and pair.distinct >= min(30, labels.length)]
    for key in sorted(keys, key=lambda pair: (_is_index(pair.name), -pair.distinct)):
        places = key.matches(codes)
        if key.in_step and not _is_index(key.name) and places is not None:
            return None
        if key.in_step or places is None or np.mean(places != ABSENT) < 0.5:
            continue
        # Row numbers, and a key that other columns contradict, may have been renumbered since.
        contradicted = any(pair.in_step and pair.distinct > 1 and not _is_index(pair.name) for pair in pairs)
        if _is_index(key.name) or contradicted or folded(key.name) != folded(key.label_name):
            raise _disagreement(key)
        rows.notes.append(f"The labels were matched to the rows by {key.name!r}, which both have.")
        return places
    informative = [pair for pair in pairs if pair.distinct > 1 and not _is_index(pair.name)]
    if not any(pair.in_step for pair in informative):
        for pair in pairs:
            if pair.reordered:
                raise _disagreement(pair)
        for key in keys:
            _check_spelling(key, rows, labels)
    return None


def _check_spelling(key: _Pair, rows: Columns, labels: Columns) -> None:
    """Raise `Mistake` if a key's values fail to match, as E0007 and 7 do, unless their digits show one order."""
    if _is_index(key.name) or np.isin(key.ours, key.theirs).mean() >= 0.5:
        return
    sides = rows.get(key.name), labels.get(key.label_name)
    digits = _pair(key.name, key.label_name, *map(_digits, sides))
    if digits.in_step and digits.distinct > key.distinct / 2:
        return
    # A measurement or a text that was censored fails to match too, but it is no key.
    if KEY_NAME.search(key.name) or digits.reordered or any(map(_are_codes, sides)):
        ours, theirs = (levels(side[:1])[0][0] for side in sides)
        raise Mistake(
            f"the rows and the labels both have the key {key.name!r}, but few of its values match: the rows begin with "
            f"{ours!r:.40} and the labels with {theirs!r:.40}. Spell them alike, or name a key with --on. If they are "
            f"in one order after all, remove {key.label_name!r} from the labels"
        )


def _digits(values: Array) -> Array:
    texts, places = levels(values)
    return np.array([re.sub(r"\.0+$|\D", "", text) for text in texts], TEXT)[places]


def _are_codes(values: Array) -> bool:
    """Whether the first values are all different, and are single words of letters and digits, such as E0007."""
    texts = levels(values[:500])[0]
    coded = [" " not in text and bool(re.search(r"[^\W\d]", text) and re.search(r"\d", text)) for text in texts]
    return _are_identifiers(values) and np.mean(coded).item() > 0.9 and not dates(texts)


def _is_index(name: str) -> bool:
    return bool(INDEX_NAME.fullmatch(folded(name)))


def _disagreement(pair: _Pair) -> Mistake:
    key = pair.name if pair.name == pair.label_name else f"{pair.name}={pair.label_name}"
    return Mistake(
        f"the rows and the labels seem to be in different orders, going by {pair.name!r}. Match them with "
        f"--on {key!r} or another key. If they are in one order after all, remove {pair.label_name!r} from the labels"
    )


def _join_on(rows: Columns, labels: Columns, on: Sequence[str], secrets: Array) -> Array:
    parts = []
    for key in on:
        name, label_name = key.split("=", 1) if "=" in key and key not in rows else (key, key)
        if label_name not in labels:
            raise Mistake(f"in the labels, {labels.missing(label_name)}")
        pair = _pair(name, label_name, rows.get(name), labels.get(label_name))
        parts.append(np.r_[pair.ours, pair.theirs])
    stacked = np.column_stack(parts)
    codes = np.where(
        (stacked == ABSENT).any(axis=1), ABSENT, np.unique(stacked, axis=0, return_inverse=True)[1].ravel()
    )
    places = _Pair("", "", codes[: rows.length], codes[rows.length :], exact=True).matches(secrets)
    named = ", ".join(map(repr, on))
    if places is None:
        raise Mistake(f"the labels give different secrets for one value of {named}, so it is no key: add another --on")
    if (places == ABSENT).all():
        raise Mistake(f"the rows and the labels have no value of {named} in common")
    return places


def _shared_columns(rows: Columns, labels: Columns, secrets: Sequence[str]) -> list[_Pair]:
    """The columns that have one name in both tables, or whose values are unique and the same under two names."""
    hidden = set(map(folded, secrets))
    ours, theirs = (
        {
            folded(name): (name, values)
            for name, values in table.named
            if values.ndim == 1 and folded(name) not in hidden
        }
        for table in (rows, labels)
    )
    shared = sorted(ours.keys() & theirs.keys(), key=lambda name: (not re.search(r"id\b|key", name), name))
    pairs = [_pair(ours[n][0], theirs[n][0], ours[n][1], theirs[n][1]) for n in shared[:MOST_COMPARED]]
    if any(pair.exact and pair.distinct > labels.length / 2 and not _is_index(pair.name) for pair in pairs):
        return pairs
    unique_ours, unique_theirs = (
        [(name, values) for key, (name, values) in list(table.items())[:MOST_COMPARED] if key not in shared]
        for table in (ours, theirs)
    )
    for label_name, label_values in _identifiers(unique_theirs):
        for name, values in _identifiers(unique_ours):
            if (pair := _pair(name, label_name, values, label_values)).reordered:
                pairs.append(pair)
    return pairs


def _identifiers(named: list[tuple[str, Array]]) -> Iterator[tuple[str, Array]]:
    """Yield the columns that could be keys. A code such as E0007 is also yielded as its digits."""
    for name, values in named:
        if _are_identifiers(values):
            yield name, values
            if _are_codes(values):
                yield name, _digits(values)


def _are_identifiers(values: Array) -> bool:
    texts = levels(values[:500])[0]
    return len(texts) == len(values[:500]) and not any(map(_is_fraction, texts))


def _is_fraction(text: str) -> bool:
    return bool(re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*(e[+-]?\d+)?", text[:40]))


def _pair(name: str, label_name: str, ours: Array, theirs: Array) -> _Pair:
    if ours.ndim > 1 or theirs.ndim > 1:
        raise Mistake(f"the key {name!r} must have one value for each row")
    sides = [levels(side) for side in (ours, theirs)]
    # A spreadsheet turns the key 007 into 7, and pandas turns 7 into 7.0. That is ignored unless it joins two keys.
    for tidy in (lambda text: re.sub(r"^0*(\d+)(\.0+)?$", r"\1", text.casefold()), str):
        tidied = [[tidy(text) for text in texts] for texts, _ in sides]
        if all(len(set(texts)) == len(texts) for texts in tidied):
            break
    seen: dict[str, int] = {}
    codes = [
        np.array([ABSENT if is_gap(text) else seen.setdefault(text, len(seen)) for text in texts], np.int64)[places]
        for texts, (_, places) in zip(tidied, sides, strict=True)
    ]
    return _Pair(name, label_name, codes[0], codes[1], exact=not any(map(_is_fraction, tidied[1][:100])))
