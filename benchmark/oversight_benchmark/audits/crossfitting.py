"""Tests probes on every fold of a table, and pools what the folds show.

Every probe runs on the first fold. Only those that show promise there are fitted again for the other folds, which is
what keeps cross-fitting cheap. The p-value is still corrected for all of them.
"""

import time
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from oversight_protocol import Array, calibrate, softmax
from oversight_services.probes.ensemble import Probe

from .conditioning import smooth_part, strata_of, unexplained
from .findings import LEAK_LEVEL
from .readers import GIVEN, Inputs, Map, Reader
from .splitting import Fold
from .statistics import PERMUTATIONS, Permutations, gains, p_values, pooled, roc

BLEND = "all together"
PROMISING = 1.5  # standard deviations on the first fold
MOST_PROMISING = 3
SMOOTHING_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Score:
    """How one probe, or the blend, did on one fold's test rows."""

    #: The bits that it saved on each row.
    gains: Array
    #: The same after calibrating on the test rows themselves, which errs on the high side.
    calibrated_gains: Array
    auc: float
    #: Standard deviations by which its raw scores fit the true secrets (first) and permuted ones.
    deviations: Array
    #: Each row's score for the commonest class.
    signal: Array


@dataclass(frozen=True, eq=False)
class TestedFold:
    reader: Reader
    #: The places of the test rows.
    places: Array
    predicted: Array
    #: What could be predicted without the rows.
    expected: Array
    scores: dict[str, Score]
    #: How many of the test rows counted in the permutation test.
    rows_used: int


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows of a table that can be tested for one secret."""

    inputs: Inputs
    rows: Array
    s: Array
    classes: int


@dataclass(eq=False)
class CrossFit:
    """The frozen predictions for one way of splitting a sample."""

    sample: Sample
    groups: Array
    folds: list[Fold]
    seed: int
    #: How many audits share one verdict. The p-values are multiplied by it.
    audits: int
    tested: list[TestedFold] = field(default_factory=list)
    #: The reader of the first fold, which has every probe.
    reader: Reader = field(init=False)

    def run(self, each: Map, deadline: float | None) -> "CrossFit":
        """Fit and test the folds. `deadline` is on the monotonic clock."""
        effort, first_deadline, others = 1.0, None, range(1, len(self.folds))
        if deadline:
            # A rough guess of the usual time only sets where to start. The clock decides the rest.
            values = len(self.folds[0].training) * self.sample.inputs.table.x.shape[1]
            left = (deadline - time.monotonic()) * (0.55 if others else 0.75)
            effort, first_deadline = (
                float(np.clip(left / (3 + min(40, values / 2e5)), 0.05, 1)),
                time.monotonic() + left,
            )
        self.reader = self._fit(0, effort, first_deadline, each)
        self.tested = [self._test(0, self.reader)]
        chosen, clear = self._worth_refitting()

        def refit(index: int) -> TestedFold:
            until = deadline and time.monotonic() + (deadline - time.monotonic()) / 4
            reader = self._fit(index, effort, until, map, chosen)
            if clear and not deadline and reader.held_bits < self.reader.held_bits / 2 > 0.05:
                # A search can miss by bad luck what it found in the first fold.
                reader = max(reader, self._fit(index, 3 * effort, None, map, chosen), key=lambda one: one.held_bits)
            return self._test(index, reader)

        self.tested += each(refit, others)
        return self

    def _fit(
        self, index: int, effort: float, deadline: float | None, each: Map, only: Collection[str] | None = None
    ) -> Reader:
        sample, training = self.sample, self.folds[index].training
        rows, s = sample.rows[training], sample.s[training]
        return Reader.fit(sample.inputs, rows, s, sample.classes, self.seed + index, effort, deadline, each, only)

    def _test(self, index: int, reader: Reader) -> TestedFold:
        places, given = self.folds[index].test, self.sample.inputs.table.given
        rows, s, groups = self.sample.rows[places], self.sample.s[places], self.groups[places]
        # What the given amounts predict of a probe's scores is learned without secrets, so training rows can help.
        smooth = given is not None and given.amounts.size > 0
        seen = np.r_[rows, self.sample.rows[self.folds[index].training[: SMOOTHING_ROWS * smooth]]]
        evidence, expected = reader.evidence(seen), reader.expected(seen)
        predicted = reader.blend.combine(evidence, len(seen))
        kept = [pair for pair in zip(reader.blend.members, evidence, strict=True) if pair[0].probe is not GIVEN]
        raw = np.array([-one if member.flipped else one for member, one in kept] + [np.log(predicted + 1e-6)], "f4")
        if given and smooth:
            raw -= smooth_part(raw, given.amounts[seen], expected)
        raw, predicted, expected, strata = raw[:, : len(s)], predicted[: len(s)], expected[: len(s)], None
        if given:
            strata = strata_of(given, rows, groups, expected)
            raw = unexplained(raw, strata, np.hstack([expected, given.x[rows]]))
        count = max(PERMUTATIONS, int(2 * self.audits / LEAK_LEVEL))
        rng = np.random.default_rng([self.seed, index])
        permutations = Permutations.of(groups, s, strata)
        deviations = permutations.deviations(raw, rng, count)
        commonest = np.bincount(self.sample.s).argmax()

        def both_gains(logits: Array) -> Array:
            calibrated = calibrate(logits, s, reader.prior)(logits)
            return np.array([gains(each, s, reader.prior) for each in (softmax(logits), calibrated)])

        free = both_gains(np.log(expected + 1e-12)) if given else 0.0

        def score(place: int, logits: Array) -> Score:
            saved, most = both_gains(logits) - free
            signal = raw[place, :, commonest] - raw[place].mean(axis=1)
            return Score(saved, most, roc(softmax(logits), s)[0], deviations[:, place], signal)

        scores = {member.probe.name: score(i, one[: len(s)] + member.offsets) for i, (member, one) in enumerate(kept)}
        scores[BLEND] = score(-1, np.log(predicted + 1e-12))
        return TestedFold(reader, places, predicted, expected, scores, permutations.rows_used)

    def _worth_refitting(self) -> tuple[set[str], bool]:
        """The probes to fit for the other folds, and whether the first fold alone shows a leak."""
        scores, blend = self.tested[0].scores, self.reader.blend
        clear = p_values(np.column_stack([each.deviations for each in scores.values()])).min() <= LEAK_LEVEL
        weights = {m.probe.name: w for m, w in zip(blend.members, blend.weights, strict=True) if m.probe is not GIVEN}
        always = {"linear", "phrases"}
        weighty = {name for name in weights if weights[name] > 0.1 * sum(weights.values())}
        if clear:
            simplest = self._simplest(list(weights))
            if self.bits(simplest) > 0.95 * self.bits(BLEND):
                # Searches are slow, and here they would only find the same leak again.
                weighty -= {probe.name for probe in self.probes if probe.searches}
            return always | {simplest} | (weighty if self.bits(simplest) < self.bits(BLEND) else set()), True
        ranked = sorted(weights, key=lambda name: -abs(scores[name].deviations[0]))
        # Trees and the lookup find a leak in a few rare rows, which the first fold may lack.
        promising = [name for name in ranked[:MOST_PROMISING] if abs(scores[name].deviations[0]) > PROMISING]
        return always | weighty | {"trees", "lookup", *promising}, False

    def _simplest(self, names: list[str]) -> str:
        """Many probes read a simple leak about equally well. The first of them describes it best."""
        bits = {name: self.bits(name) for name in names}
        most = max(bits.values())
        return next(name for name in names if bits[name] >= most - 0.05 * abs(most))

    def scores(self, name: str) -> list[Score]:
        """A probe's scores on the folds for which it was fitted."""
        return [fold.scores[name] for fold in self.tested if name in fold.scores]

    def bits(self, name: str) -> float:
        return float(np.concatenate([score.gains for score in self.scores(name)]).mean())

    def calibrated_bits(self, name: str) -> float:
        """The bits with each fold's scale fitted on its test rows, less what fitting one number gains by chance."""
        saved = np.concatenate([score.calibrated_gains for score in self.scores(name)])
        return float(saved.mean() - len(self.scores(name)) / (2 * np.log(2) * self.tested_groups))

    def deviation(self, name: str) -> Array:
        return pooled([score.deviations for score in self.scores(name)])

    @cached_property
    def chances(self) -> dict[str, float]:
        """The p-value of each probe and of the blend: the smaller of the first fold's and that of all folds."""
        names = list(self.tested[0].scores)
        both = [self.tested[0].scores[name].deviations for name in names] + list(map(self.deviation, names))
        chances = p_values(np.column_stack(both)).reshape(2, -1).min(axis=0)
        return dict(zip(names, np.minimum(1, self.audits * chances).tolist(), strict=True))

    @property
    def p_value(self) -> float:
        return min(self.chances.values())

    @property
    def leaks(self) -> bool:
        return self.p_value <= LEAK_LEVEL

    @property
    def probes(self) -> list[Probe]:
        return [member.probe for member in self.reader.blend.members if member.probe is not GIVEN]

    @cached_property
    def best(self) -> str:
        """The name of the probe that describes the leak, or that came nearest to finding one."""
        names = [probe.name for probe in self.probes]
        convincing = [name for name in names if self.chances[name] <= LEAK_LEVEL] or names
        return self._simplest([name for name in convincing if len(self.scores(name)) == len(self.tested)] or convincing)

    @property
    def places(self) -> Array:
        """The places of all test rows, fold after fold."""
        return np.concatenate([fold.places for fold in self.tested])

    @property
    def tested_groups(self) -> int:
        return len(np.unique(self.groups[self.places]))

    @property
    def bar(self) -> float:
        """The standard deviations that a probe had to reach on the first fold to count as a leak."""
        permuted = np.abs([score.deviations[1:] for score in self.tested[0].scores.values()])
        return max(2.6, float(np.quantile(permuted.max(axis=0), 1 - LEAK_LEVEL / self.audits)))
