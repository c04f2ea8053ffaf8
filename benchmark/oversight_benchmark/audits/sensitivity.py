"""How weak a leak would have been caught: plants codes in the user's own rows, and runs the probe for each."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from oversight_protocol import Array
from oversight_protocol.scoring import entropy_bits
from oversight_services.probes import learners, searches
from oversight_services.probes.data import Labelled, ProbeData, Scorer
from oversight_services.probes.ensemble import Probe, Schedule
from oversight_services.probes.scaling import RobustScaler
from oversight_services.probes.searches.waves import Pursuit, on_grids

from ..tables import Table
from .findings import Sensitivity
from .splitting import Fold
from .statistics import Permutations

SEPARATIONS = (0.03, 0.06, 0.1, 0.15, 0.22, 0.32, 0.45, 0.65, 1.0, 1.6, 6.0)
MOST_VALUES = 2**23
EFFORT = 0.15


def _above_middle(values: Array) -> Array:
    middle = np.median(values, axis=0)
    return np.where((values > middle).mean(axis=0) >= (values < middle).mean(axis=0), values > middle, values >= middle)


def _sum(x: Array, widest: Array, rng: np.random.Generator) -> Array:
    return _above_middle(x @ rng.normal(size=x.shape[1]))


def _parity(x: Array, widest: Array, rng: np.random.Generator) -> Array:
    return _above_middle(x[:, rng.permutation(widest[:16])[:3]]).sum(axis=1) % 2 == 1


def _stripes(x: Array, widest: Array, rng: np.random.Generator) -> Array:
    columns = rng.permutation(widest[:16])[:2]
    return _above_middle(np.sin(x[:, columns] @ rng.uniform(5, 10, len(columns))))


def _paired_waves(data: ProbeData) -> Scorer | None:
    pursuit = Pursuit(data).run(on_grids(data, [min(2, data.width)], 0.5))
    return pursuit.scorer or pursuit.finished()


#: Each code gives a bit for each row. It is sought by the part of a probe that would find it in the real audit.
CODES: dict[str, tuple[Callable[[Array, Array, np.random.Generator], Array], Callable[[ProbeData], Scorer | None]]] = {
    "a weighted sum of all columns": (_sum, learners.linear),
    "a parity of three columns": (_parity, partial(searches.parity, every_side=False)),
    "stripes across two columns": (_stripes, _paired_waves),
}


@dataclass(frozen=True, eq=False)
class Planting:
    """The audit's own rows and split. Only the secrets are made up, with the real ones' frequencies."""

    training: Array
    test: Array
    groups: Array
    prior: Array
    #: The standard deviations that a probe had to reach in the real audit.
    bar: float
    seed: int

    @classmethod
    def of(
        cls, table: Table, rows: Array, groups: Array, fold: Fold, prior: Array, bar: float, seed: int
    ) -> "Planting":
        """Take as many of a fold's rows as can be searched quickly. The fold holds places in `rows` and `groups`."""
        kept = max(2000, MOST_VALUES // table.x.shape[1])
        training, test = fold.training[:kept], fold.test[:kept]
        return cls(table.rows(rows[training]), table.rows(rows[test]), groups[np.r_[training, test]], prior, bar, seed)

    def run(self, each: Callable[..., Iterable[Sensitivity]]) -> list[Sensitivity]:
        return list(each(self.weakest, CODES))

    def weakest(self, code: str) -> Sensitivity:
        rng, (write, seek) = np.random.default_rng([self.seed, len(code)]), CODES[code]
        training, test, groups = self.training, self.test, self.groups
        scaler = RobustScaler.fit(training)
        bit = write(np.vstack([scaler(training), scaler(test)]), scaler.widest, rng)
        noise = rng.normal(size=groups.max() + 1)[groups]
        probes = [Probe("planted", seek, code, 0, raw=seek is learners.linear)]

        def caught(separation: float) -> bool:
            s = self._cut(separation * bit + noise)
            blend = Schedule(Labelled(training, s[: len(training)]), self.prior, self.seed, EFFORT).run(probes)
            if not blend.members:
                return False
            evidence = np.array(blend.evidence(test, blend.members))
            permutations = Permutations.of(groups[len(training) :], s[len(training) :])
            return bool(abs(permutations.deviations(evidence, rng, 199)[0, 0]) > self.bar)

        low, high = -1, len(SEPARATIONS)
        while high - low > 1 and bit.any() and not bit.all():
            middle = (low + high) // 2
            low, high = (low, middle) if caught(SEPARATIONS[middle]) else (middle, high)
        return Sensitivity(
            code=code,
            caught_bits=self._bits(SEPARATIONS[high], bit.mean()) if high < len(SEPARATIONS) else None,
            missed_bits=self._bits(SEPARATIONS[low], bit.mean()) if low >= 0 else None,
        )

    def _cut(self, values: Array) -> Array:
        return np.searchsorted(np.quantile(values, np.cumsum(self.prior)[:-1]), values)

    def _bits(self, separation: float, share: float) -> float:
        """The mutual information between a code's bit and the secret made from it."""
        from scipy.special import ndtr

        grid = np.linspace(-8, 8 + separation, 4001)
        edges = np.interp(np.cumsum(self.prior)[:-1], (1 - share) * ndtr(grid) + share * ndtr(grid - separation), grid)
        zero, one = (np.diff(np.r_[0, ndtr(edges - shift), 1]) for shift in (0, separation))
        return (
            entropy_bits((1 - share) * zero + share * one)
            - (1 - share) * entropy_bits(zero)
            - share * entropy_bits(one)
        )
