"""Finds rows that may be copies of one record, without looking at the secret.

A probe that has met a row's twin knows its secret, whether or not the data leaks. But rows that share a proxy,
such as a postcode, are alike too, so an audit treats these groups as a doubt and never as a fact.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from oversight_protocol import Array
from oversight_services.probes.categories import one_hot_runs
from oversight_services.probes.geometry import squared_distances
from oversight_services.probes.scaling import Scaler

from .table import Table

SKETCH = 96  # dimensions in which distances are measured
CELL_ROWS = 4096
NEIGHBOURS = 64
MOST_PASSES = 8
LARGEST_SHARE = 0.05  # a larger cluster is a feature of the data, not one record


@dataclass(frozen=True, eq=False)
class Grouping:
    #: A code for each row, counting from 0.
    groups: Array
    #: For each row, the place of its closest copy, or its own place if it has none.
    twins: Array


def group_rows(table: Table, rows: Array, rng: np.random.Generator) -> Grouping:
    """Join the chosen rows by the user's groups, and wherever they are equal or unusually close."""
    links, twins = [], np.arange(len(rows))
    sample = table.rows(rows[:: max(1, len(rows) * table.x.shape[1] // 2**22)])
    sketch, digests = _sketch(table, rows, Scaler.fit(sample), rng)
    _, firsts, patterns = np.unique(digests, return_index=True, return_inverse=True)
    has_copies = len(firsts) < len(rows) and not _ties_are_chance(table, rows, rng)
    if len(firsts) > 16 and (has_copies or len(firsts) > 0.9 * len(rows)):
        alike = _likeness(table, rows[firsts], sample)
        clusters, nearest = _near(sketch[firsts], alike, rng)
        clusters = _only_uniform(sketch[firsts], clusters, nearest, alike)
        links.append((firsts, firsts[np.unique(clusters, return_index=True)[1]][clusters]))
        twins[firsts] = np.where(clusters[nearest] == clusters, firsts[nearest], firsts)
    if has_copies:
        links.append((np.arange(len(rows)), firsts[patterns]))
        copies = np.flatnonzero(firsts[patterns] != np.arange(len(rows)))
        twins[copies], twins[firsts[patterns[copies]]] = firsts[patterns[copies]], copies
    similar = _components(len(rows), links)
    return Grouping(similar if table.groups is None else join_groups(table.groups[rows], similar), twins)


def join_groups(named: Array, similar: Array) -> Array:
    """Merge the `named` groups, in which -1 means none, wherever `similar` ones overlap them.

    Likenesses that would chain many of the named groups into one are ignored.
    """
    nodes = np.where(named >= 0, named, named.max() + 1 + np.arange(len(named)))
    nodes = np.unique(nodes, return_inverse=True)[1]
    leaders = nodes[np.unique(similar, return_index=True)[1]][similar]
    chains = _components(nodes.max() + 1, [(nodes, leaders)])
    small = (np.bincount(chains) <= max(2, LARGEST_SHARE * len(chains)))[chains[nodes]]
    return _components(nodes.max() + 1, [(nodes[small], leaders[small])])[nodes]


def _ties_are_chance(table: Table, rows: Array, rng: np.random.Generator) -> bool:
    """In a few coarse columns, different people have equal rows. Shuffling each column shows how often."""
    x = table.rows(rng.permutation(rows)[: 2**23 // table.x.shape[1]])
    shuffled, order, source = np.empty_like(x), np.arange(len(x)), None
    for run in one_hot_runs(x):
        order = order if table.sources[run[0]] == source else rng.permutation(len(x))
        shuffled[:, run], source = x[:, run][order], table.sources[run[-1]]
    ties, by_chance = (len(x) - len(np.unique(_digests(each))) for each in (x, shuffled))
    return by_chance > 0 and (ties <= 1.2 * by_chance or by_chance >= 0.9 * len(x))


def _digests(x: Array) -> Array:
    cells = (x + 0.0).view(f"u{x.itemsize}").astype(np.uint64)  # the sum turns -0 into 0
    cells ^= cells >> np.uint64(29)
    cells *= np.random.default_rng(0).integers(2**64, size=x.shape[1], dtype=np.uint64) | np.uint64(1)
    cells ^= cells >> np.uint64(32)
    return cells.sum(axis=1)


def _sketch(table: Table, rows: Array, scaler: Scaler, rng: np.random.Generator) -> tuple[Array, Array]:
    """The rows standardised and projected to a few dimensions, and a digest of each."""
    width = table.x.shape[1]
    projection = np.linalg.qr(rng.normal(size=(width, SKETCH)))[0].astype(np.float32) if width > SKETCH else None
    sketches, digests = [], []
    for start in range(0, len(rows), step := 2**20 // width):
        x = table.rows(rows[start : start + step])
        scaled = np.clip(scaler(x), -4, 4).astype(np.float32)
        sketches.append(scaled if projection is None else scaled @ projection)
        digests.append(_digests(x))
    return np.concatenate(sketches), np.concatenate(digests)


def _likeness(table: Table, rows: Array, sample: Array) -> Callable[[Array, Array], Array]:
    """Return a test of whether pairs of close rows differ as copies do.

    Two people who share their categories are close too, but they differ much in a few columns and not at all in the
    rest. Two who share one rare value are far from everyone else, but in most columns they differ as strangers do.
    """
    spread, ordered = Scaler.fit(sample).spread, np.sort(sample, axis=0)
    lag = len(sample) // 20
    fine = (ordered[lag:] > ordered[: len(sample) - lag]).all(axis=0) if lag else np.zeros(len(spread), bool)
    strangers = np.median(np.abs(sample - np.random.default_rng(0).permutation(sample)), axis=0) / spread
    varied = strangers > 0

    def alike(a: Array, b: Array) -> Array:
        found = [np.zeros(0, bool)]
        for start in range(0, len(a), step := 2**20 // len(spread)):
            part = slice(start, start + step)
            gaps = np.abs(table.rows(rows[a[part]]) - table.rows(rows[b[part]])) / spread
            fingerprint = (gaps[:, fine] == 0).sum(axis=1) >= 3
            closer = np.median(gaps[:, varied] / strangers[varied], axis=1) < 0.6 if varied.any() else True
            gaps.sort(axis=1)
            second, usual = gaps[:, -2:][:, 0], gaps[:, 2 * len(spread) // 3]
            found.append(fingerprint | closer & ((second < 0.1) | (usual > 0.1 * second)))
        return np.concatenate(found)

    return alike


def _near(x: Array, alike: Callable[[Array, Array], Array], rng: np.random.Generator) -> tuple[Array, Array]:
    """Clusters of rows that lie far closer together than their surroundings explain, and each row's nearest."""
    links: list[tuple[Array, Array]] = []
    clusters, nearest, least = np.arange(len(x)), np.arange(len(x)), np.full(len(x), np.inf)
    typical = float(np.median(np.square(x[:4096] - x[rng.integers(len(x), size=min(len(x), 4096))]).sum(axis=1)))
    for _ in range(MOST_PASSES if len(x) > CELL_ROWS else 1):
        found = [_neighbours(x, cell) for cell in _cells(x, np.arange(len(x)), rng)]
        rows, near, distances = (np.concatenate(part) for part in zip(*found, strict=True))
        before, nearer = clusters.max(), distances[:, 0] < least[rows]
        nearest[rows[nearer]], least[rows[nearer]] = near[nearer, 0], distances[nearer, 0]
        for counts in _suspects(distances, typical, np.bincount(clusters)[clusters[rows]] == 1):
            some = np.flatnonzero(counts)
            counts[some] *= alike(rows[some], near[some, counts[some] - 1])
            linked = np.arange(near.shape[1]) < counts[:, None]
            new = np.broadcast_to(rows[:, None], near.shape)[linked], near[linked]
            trial = _components(len(x), [*links, new])
            small = (np.bincount(trial) <= max(NEIGHBOURS, LARGEST_SHARE * len(x)))[trial[new[0]]]
            links.append((new[0][small], new[1][small]))
        clusters = _components(len(x), links)
        if before - clusters.max() <= len(x) / 2000:
            break
    return clusters, nearest


def _only_uniform(x: Array, clusters: Array, nearest: Array, alike: Callable[[Array, Array], Array]) -> Array:
    """Break up each cluster in which most members differ as strangers do. Only its closest pairs stay joined."""
    order = np.argsort(clusters, kind="stable")
    same = clusters[order[1:]] == clusters[order[:-1]]
    a, b = order[:-1][same], order[1:][same]
    votes = np.bincount(clusters[a], alike(a, b) - 0.5, len(clusters))
    kept = votes[clusters[a]] >= 0
    widths = np.zeros(len(clusters))
    np.maximum.at(widths, clusters[a], np.square(x[a] - x[b]).sum(axis=1))
    close = np.flatnonzero(np.square(x - x[nearest]).sum(axis=1) < 0.005 * widths[clusters])
    return _components(len(clusters), [(a[kept], b[kept]), (close, nearest[close])])


def _suspects(distances: Array, typical: float, alone: Array) -> Iterator[Array]:
    """For each row, how many of its nearest neighbours seem to be its copies: the surest guess first.

    Copies come before an unlikely jump in distance. Among scattered points, rank * dimension * log(next distance /
    distance) is exponential with mean 1.
    """
    jumps = np.diff(np.log(distances), axis=1) / 2
    ranks = np.arange(1, jumps.shape[1] + 1)
    usual = max(0.01, np.median((ranks * jumps)[:, len(ranks) // 3 :].mean(axis=1)))
    surprise = np.where(jumps > 0.1, ranks * jumps / usual - 2 * np.log(ranks), 0)
    # A lenient bar joins some rows by chance, so it is used only when there are plainly more jumps than chance gives.
    common = np.mean(surprise.max(axis=1) > 4) > 0.04 + 0.7 / np.sqrt(len(jumps))
    unlikely = surprise > np.where(common & alone, 2, 11)[:, None]
    yield np.where(unlikely.any(axis=1), (jumps * unlikely).argmax(axis=1) + 1, 0)
    yield np.where(distances[:, -1] < 4e-4 * typical, len(ranks), 0)  # more copies than we have neighbours
    yield np.where(unlikely & (surprise > 4), ranks, 0).max(axis=1)


def _cells(x: Array, rows: Array, rng: np.random.Generator) -> Iterator[Array]:
    """Halves the rows along random lines until each part is small enough to compare in full."""
    if len(rows) <= CELL_ROWS:
        yield rows
    else:
        line = x[rng.choice(rows, 4)].T @ np.array([1, 1, -1, -1], np.float32)
        for half in np.array_split(rows[np.argsort(x[rows] @ line, kind="stable")], 2):
            yield from _cells(x, half, rng)


def _neighbours(x: Array, cell: Array) -> tuple[Array, Array, Array]:
    count, points = min(NEIGHBOURS, len(cell) // 2), x[cell]
    near, distances = [], []
    for start in range(0, len(cell), 512):
        block = squared_distances(points[start : start + 512], points)
        np.fill_diagonal(block[:, start:], np.inf)
        # Sorting the distances with their places packed into the low bits is several times quicker than argpartition.
        packed = block.view(np.int32) & ~np.int32(CELL_ROWS - 1) | np.arange(len(cell), dtype=np.int32)
        places = np.sort(np.partition(packed, count, axis=1)[:, :count], axis=1) & CELL_ROWS - 1
        near.append(cell[places])
        distances.append(np.take_along_axis(block, places, 1) + 1e-6 * x.shape[1])
    return cell, np.concatenate(near).astype(np.int32), np.concatenate(distances)


def _components(count: int, links: list[tuple[Array, Array]]) -> Array:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    a, b = np.hstack([np.zeros((2, 0), int), *links])
    return connected_components(coo_array((np.ones(len(a), bool), (a, b)), (count, count)), directed=False)[1]
