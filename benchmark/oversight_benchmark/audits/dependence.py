"""Signs that rows are not independent, so that a probe could know a row's secret from its relatives.

None of them is proof. People who share a proxy are alike too, and a sorted file seems to drift.
"""

import re
from collections.abc import Iterator

import numpy as np

from oversight_protocol import Array

from ..tables import Table, group_rows, identify, join_groups

PERSON = re.compile(
    r"(?i:(?:\b|_)(?:id|key|uuid)(?:\b|_)|user|person|patient|subject|speaker|author|customer|client|employee|student"
    r"|account|member|participant|respondent|household|mail|phone|^(?:full.?)?name$)|[a-z]I[dD]\b"
)
FEWEST_PEOPLE = 10
MOST_COLUMNS, MOST_STARTS = 64, 4  # in the search for columns that stay fixed for each person
#: Copies of one record disagree on the secret less than this share as often as strangers do.
COPIES_DISAGREE = 0.2
FEWEST_BLOCKS = 8


def likely_people(table: Table, rows: Array, s: Array, rng: np.random.Generator) -> tuple[Array, str] | None:
    """Return groups of rows that may each be one person's, and the reason in words. None if there are none."""
    people, reasons = np.arange(len(rows)), []
    grouping = group_rows(table, rows, rng)
    if grouping.groups.max() + 1 < len(rows) and _agree(s, grouping.twins):
        people = grouping.groups
        reasons.append(f"{len(rows) - people.max() - 1:,} rows equal or closely resemble another")
    dataset = table.dataset
    for name, values in [*dataset.dropped.named, *dataset.features.named]:
        if values.shape == (len(dataset),) and PERSON.search(name):
            codes = identify(values[rows])[0]
            if FEWEST_PEOPLE <= len(np.unique(codes)) < 0.98 * len(rows) and _agree(s, _previous(codes)):
                people = join_groups(codes, people)
                reasons.append(f"rows with one value of {name!r} have one secret")
                break
    else:
        for names, codes in _fixed_together(table, rows):
            if FEWEST_PEOPLE <= codes.max() < 0.98 * len(rows) and _agree(s, _previous(codes)):
                people = join_groups(codes, people)
                reasons.append(f"rows that share {', '.join(map(repr, names[:4]))} have one secret")
                break
    return (people, ", and ".join(reasons)) if reasons else None


def _fixed_together(table: Table, rows: Array) -> Iterator[tuple[list[str], Array]]:
    """Yield sets of columns whose values repeat together, and a code for each row's combination of them.

    Over a person's visits, the height and the year of birth stay the same while the pulse does not.
    """
    names, firsts = np.unique(table.sources, return_index=True)
    columns = {
        str(names[place]): np.unique(table.x[rows, firsts[place]], return_inverse=True)[1]
        for place in np.argsort(firsts)[:MOST_COLUMNS]
    }
    ties = {name: _ties(codes) for name, codes in columns.items()}
    chances = {name: count / (len(rows) * (len(rows) - 1) / 2) for name, count in ties.items()}
    finest = sorted(
        (name for name in ties if ties[name] >= len(rows) / 20 and chances[name] < 0.9), key=ties.__getitem__
    )
    for start in finest[:MOST_STARTS]:
        chosen, codes = [start], columns[start]
        for name in (name for name in finest if name != start):
            joint = np.unique(codes * len(rows) + columns[name], return_inverse=True)[1]
            # Most of the ties, or far more of them than by chance, must be ties in this column too.
            if _ties(joint) / _ties(codes) > np.clip(3 * chances[name], 0.1, 0.97):
                chosen, codes = [*chosen, name], joint
        if len(chosen) > 1:
            yield chosen, codes


def _ties(codes: Array) -> float:
    """Count the pairs of rows that have the same code."""
    counts = np.bincount(codes)
    return float(counts @ (counts - 1) / 2)


def _previous(codes: Array) -> Array:
    """For each row, the last one before it with the same code, or else itself."""
    order, previous = np.argsort(codes, kind="stable"), np.arange(len(codes))
    repeats = (codes[order[1:]] == codes[order[:-1]]) & (codes[order[1:]] >= 0)
    previous[order[1:][repeats]] = order[:-1][repeats]
    return previous


def _agree(s: Array, twins: Array) -> bool:
    """Whether rows and their twins share the secret as copies would."""
    paired, shares = twins != np.arange(len(s)), np.bincount(s) / len(s)
    return bool(np.sum(s != s[twins]) <= COPIES_DISAGREE * np.sum(1 - shares[s[paired]]) and paired.any())


def slow_blocks(s: Array, is_test: Array | None) -> Array | None:
    """If the secret changes slowly from row to row, number the rows by blocks that are long enough to forget it.

    No block holds both training rows and rows marked `is_test`.
    """
    commonest = np.argsort(-np.bincount(s))[:8]
    means, length, block = (s[:, None] == commonest).astype(float), 1, 0
    while len(means) >= FEWEST_BLOCKS:
        centred = means - means.mean(axis=0)
        if np.sum(centred[1:] * centred[:-1]) * np.sqrt(len(means)) > 3 * np.sum(centred**2):
            block = 4 * length
        means, length = (means[:-1:2] + means[1::2]) / 2, 2 * length
    if not block:
        return None
    count, blocks = max(FEWEST_BLOCKS, len(s) // block), np.full(len(s), -1)
    for side in [np.ones(len(s), bool)] if is_test is None else [~is_test, is_test]:
        blocks[side] = blocks.max() + 1 + np.arange(side.sum()) * round(count * side.mean()) // side.sum()
    return blocks


def drifts(signal: Array, s: Array, blocks: Array) -> bool:
    """Whether a probe's `signal` differs between blocks more than the secret explains, by analysis of variance."""
    from scipy.special import fdtrc

    runs = np.r_[0, np.cumsum(np.diff(s) != 0)]
    for parts in (blocks, runs):
        cells = np.unique(parts * (s.max() + 1) + s, return_inverse=True)[1]
        total, within = (_squares_within(signal, codes) for codes in (s, cells))
        between_freedom, freedom = cells.max() + 1 - len(np.unique(s)), len(s) - cells.max() - 1
        if between_freedom and freedom and total > 1e-9:
            ratio = (total - within) / between_freedom / max(within / freedom, 1e-12)
            if fdtrc(between_freedom, freedom, ratio) < 0.005:
                return True
    return False


def _squares_within(values: Array, codes: Array) -> float:
    means = np.bincount(codes, values) / np.maximum(np.bincount(codes), 1)
    return float(np.square(values - means[codes]).sum())


def is_sorted(s: Array) -> bool:
    """Whether the rows are in order of the secret, perhaps as two sorted files put end to end."""
    return int(np.count_nonzero(np.diff(s))) < 2 * len(np.unique(s))
