"""Waves in nonlinear coordinates: rings, sectors, spirals, hyperbolas, and stripes on a warped scale."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from oversight_protocol import Array

from ..data import ProbeData, Scorer, after, take
from ..scaling import RobustScaler
from .cells import quantiles
from .frequencies import Grid, scatter
from .residuals import CONFIRMED, tuples
from .waves import CHECKED, Proposer, Pursuit, on_grids

View = Callable[[Array], Array]

MOST_COLUMNS = 64
WORTH_FITTING = 0.6  # of the strongest confirmation so far; a code of many waves shows only weakly in each
WARPS: tuple[View, ...] = (
    np.square,
    np.abs,
    lambda x: np.log(np.abs(x) + 1e-9),
    lambda x: np.sqrt(np.abs(x)) * np.sign(x),
    lambda x: np.exp(np.clip(x, -5, 5)),
    lambda x: x * x * x,
    np.tanh,
)
#: Each gives one coordinate, or two, for a pair of columns.
PAIRINGS: tuple[Callable[[Array, Array], list[Array]], ...] = (
    lambda a, b: [a * b],
    lambda a, b: [np.sqrt(a * a + b * b), np.arctan2(a, b)],
    lambda a, b: [np.maximum(np.abs(a), np.abs(b))],
    lambda a, b: [np.clip(a / np.where(b == 0, 1, b), -20, 20)],
)


def curves(data: ProbeData) -> Scorer | None:
    """Search for waves in many nonlinear coordinates.

    It takes raw rows, because standardising would distort a code that was written in the columns' own units.
    """
    data, scaler = data.at_most(min(8192, 2**23 // data.width)), RobustScaler.fit(data.fit.x)
    units: list[View] = [lambda x: np.clip(x, -1e9, 1e9)]
    if np.median(np.abs(scaler.centre) / scaler.spread) > 0.2 or np.std(np.log(scaler.spread)) > 0.2:
        units.append(scaler)
    found: list[tuple[View, Pursuit]] = []
    needed = CONFIRMED
    for unit in units:
        for view, seen, proposers in _systems(data.through(unit), data.widest[:MOST_COLUMNS]):
            pursuit = Pursuit(seen, needed).run(proposers)
            if not pursuit.scorer or not data.shows(pursuit.bits):
                continue
            # One leak shows in most systems, and fitting is slow, so systems that show it faintly are passed over.
            needed = max(needed, WORTH_FITTING * pursuit.strongest)
            found = [max([*found, (after(unit, view), pursuit)], key=lambda each: each[1].bits)]
            if data.solved(pursuit.bits):
                return after(found[0][0], pursuit.scorer)
    scorer = found[0][1].finished() if found else None
    return scorer and after(found[0][0], scorer)


def _systems(data: ProbeData, columns: Array) -> Iterator[tuple[View, ProbeData, Iterable[Proposer]]]:
    """Yield each system of coordinates as a view, the data under that view, and the searches to run there."""
    narrow, ranks = data.through(take(columns)), quantiles(data.fit.x[:4096, columns])
    pairs = columns[tuples(narrow, 2, 500 * data.effort)]
    systems: list[tuple[View, Callable]] = [(_summaries, partial(on_grids, sizes=(1,)))]
    systems += [
        (partial(_paired, pairing, pairs), partial(_side_by_side, len(pairs))) for pairing in PAIRINGS if len(pairs)
    ]
    systems += [(after(take(columns), warp), partial(_warped, warp is np.square)) for warp in (*WARPS, ranks)]
    for system, proposers in systems:
        view = after(system, RobustScaler.fit(system(data.fit.x[:512])))
        seen = data.through(view)
        yield view, seen, proposers(seen)


def _summaries(x: Array) -> Array:
    size, ordered, head = np.abs(x), np.sort(x, axis=1), x[:, :MOST_COLUMNS]
    squares = np.square(x).sum(axis=1)
    inversions = sum((head[:, :j] > head[:, j, None]).sum(axis=1) for j in range(head.shape[1]))
    return np.column_stack(
        [
            *(x.sum(axis=1), squares, np.sqrt(squares), size.sum(axis=1), size.max(axis=1), x.std(axis=1)),
            *(ordered[:, 0], ordered[:, -1], ordered[:, -1] - ordered[:, 0], np.median(ordered, axis=1)),
            *(x.argmax(axis=1), x.argmin(axis=1), size.argmax(axis=1), (x > 0).sum(axis=1), inversions),
        ]
    )


def _paired(pairing: Callable[[Array, Array], list[Array]], pairs: Array, x: Array) -> Array:
    return np.hstack(pairing(x[:, pairs[:, 0]], x[:, pairs[:, 1]]))


def _side_by_side(pairs: int, data: ProbeData) -> list[Proposer]:
    each = np.arange(data.width)
    proposers: list[Proposer] = [partial(Grid(1024, 0.6).search, sets=each[:, None], count=4)]
    if data.width > pairs:
        proposers.append(partial(Grid(64, 1.0).search, sets=each.reshape(2, -1).T, count=4))
    return proposers


def _warped(dense: bool, data: ProbeData) -> list[Proposer]:
    proposers: list[Proposer] = [partial(Grid(2048, 0.6).search, sets=np.arange(data.width)[:, None], count=4)]
    if data.width > 1:
        proposers.append(partial(Grid(48, 1.0).search, sets=tuples(data, 2, 300 * data.effort), count=4))
    if dense:
        proposers.append(partial(scatter, rng=data.rng, starts=int(100 * data.effort) + CHECKED, count=4))
    return proposers
