"""The audit of one secret in one table, from the split to the verdict."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from oversight_protocol import Array
from oversight_protocol.scoring import entropy_bits

from ..tables import Secret, Table, join_groups
from .attribution import carriers
from .coverage import check_test_classes, gap_in_coverage
from .crossfitting import CrossFit, Sample
from .dependence import drifts, is_sorted, likely_people, slow_blocks
from .findings import DOUBT_LEVEL, LEAK_LEVEL, Audit
from .measures import leak_bits, measure, reads_single_rows
from .readers import PHRASES, Inputs, Map
from .sensitivity import Planting
from .splitting import Fold, contiguous_folds, fixed_folds, latest, random_folds
from .words import amount

MOST_ROWS = 400_000
MOST_CROSS_FITTED_VALUES = 2**24
FEWEST_GROUPS = 30
FEWEST_BLOCKS = 5
LISTED_RARE_CLASSES = 50
NEGLIGIBLE = 0.05  # of a leak


@dataclass(frozen=True, eq=False)
class _Doubt:
    """A reason to think that rows are related, and the groups that would allow for it."""

    groups: Array
    reason: str
    advice: str
    #: The groups are consecutive blocks of rows.
    are_blocks: bool = False


class Examination:
    """Tests one reading of a secret. `audits` counts the examinations that share one verdict."""

    def __init__(
        self,
        inputs: Inputs,
        secret: Secret,
        seed: int,
        each: Map,
        deadline: float | None,
        independent: bool,
        audits: int,
    ) -> None:
        self.seed, self.each, self.deadline, self.independent, self.audits = seed, each, deadline, independent, audits
        self.table, self.rng = inputs.table, np.random.default_rng(seed)
        self.secret, self.found = secret, _counted(self.table, secret)
        rows = np.flatnonzero(secret.codes >= 0)
        if len(rows) > MOST_ROWS:
            rows = np.sort(self.rng.choice(rows, MOST_ROWS, replace=False))
            self.found.notes.append(f"A random {MOST_ROWS:,} of the rows were used.")
        is_test, times = self.table.dataset.is_test, self.table.times
        if is_test is not None:
            check_test_classes(secret, is_test)
        if times is not None and len(rows):
            rows = rows[np.argsort(times[rows], kind="stable")]
        self.is_test = None if is_test is None else is_test[rows]
        if is_test is None and times is not None and len(rows):
            self.is_test = latest(times[rows])
        self.sample = Sample(inputs, rows, secret.codes[rows], len(secret.classes))

    def run(self) -> Audit:
        found, sample, named = self.found, self.sample, self.table.groups
        if sample.classes < 2:
            found.reason = "Fewer than two classes have enough rows to test."
            return found
        groups = np.arange(len(sample.rows))
        fit = self._cross_fit(groups if named is None else join_groups(named[sample.rows], groups))
        if isinstance(fit, str):
            found.reason = fit
            return found
        for doubt in self._doubts(fit) if fit.leaks and not self.independent else ():
            cautious = self._cross_fit(doubt.groups, doubt.are_blocks)
            if doubt.are_blocks and self.table.times is not None:
                found.notes.append(f"{doubt.reason.capitalize()}, so blocks of time were tested, not single rows.")
                # A few blocks can show a leak, but they cannot show that there is none.
                if isinstance(cautious, str) or not (cautious.leaks or cautious.tested_groups >= FEWEST_GROUPS):
                    return self._undecided(fit, cautious, doubt)
            else:
                found.independent_bits = found.independent_bits or min(leak_bits(fit), found.entropy_bits)
                if isinstance(cautious, str) or not cautious.leaks:
                    return self._undecided(fit, cautious, doubt)
                found.notes.append(
                    f"The rows may be related: {doubt.reason}. The figures allow for that. Taken as independent, the "
                    f"rows leak {amount(found.independent_bits)} bit. {doubt.advice}"
                )
            fit = cautious
            if not fit.leaks:
                break
        measure(found, fit)
        gap = gap_in_coverage(fit, self.secret, self.is_test)
        found.complete = not (fit.reader.missed or gap)
        if fit.leaks:
            found.notes += [gap] if gap else []
            self._explain_leak(fit)
        else:
            self._explain_silence(fit, gap)
        return found

    def _cross_fit(self, groups: Array, are_blocks: bool = False) -> CrossFit | str:
        """Split and test the rows, or else say why they cannot be tested."""
        s, cross_fit = self.sample.s, len(groups) * self.table.x.shape[1] <= MOST_CROSS_FITTED_VALUES
        if self.is_test is not None:
            folds = fixed_folds(groups, s, self.is_test, self.rng)
        else:
            folds = (contiguous_folds if are_blocks else random_folds)(groups, s, self.rng, cross_fit)
        if obstacle := self._obstacle(groups, folds, FEWEST_BLOCKS if are_blocks else FEWEST_GROUPS):
            return obstacle
        return CrossFit(self.sample, groups, folds, self.seed, self.audits).run(self.each, self.deadline)

    def _obstacle(self, groups: Array, folds: list[Fold], fewest: int) -> str | None:
        tested = np.concatenate([fold.test for fold in folds])
        count, fixed = len(np.unique(groups if self.is_test is None else groups[tested])), self.is_test is not None
        if count < fewest:
            where = "The test set has" if fixed else "There are"
            return f"{where} {count} independent rows or groups, and a test needs {fewest}."
        if min(len(fold.training) for fold in folds) < FEWEST_GROUPS / 2 or not all(len(fold.test) for fold in folds):
            return "Too few rows are left on one side of the split."
        if any(len(np.unique(self.sample.s[part])) < 2 for part in (tested, folds[0].training)):
            return "One side of the split has only a single class of the secret."
        return None

    def _doubts(self, fit: CrossFit) -> Iterator[_Doubt]:
        """The reasons why a leak that was found among rows might be none."""
        sample, timed = self.sample, self.table.times is not None
        if self.table.groups is None and (people := likely_people(self.table, sample.rows, sample.s, self.rng)):
            # Even a probe that knew the secret of every row with a relative could gain no more than this.
            related = np.bincount(people[0])[people[0]] > 1
            surprise = -np.log2(np.bincount(sample.s)[sample.s] / len(sample.s))
            if np.mean(surprise * related) > NEGLIGIBLE * leak_bits(fit):
                yield _Doubt(*people, "Name who is who with --group COLUMN, or say --independent if all are different.")
        ungrouped = self.table.groups is None or (timed and fit.groups.max() > len(sample.s) / 2)
        if ungrouped and (blocks := slow_blocks(sample.s, self.is_test)) is not None:
            places = np.concatenate([fold.places for fold in fit.tested if fit.best in fold.scores])
            signal, order = np.concatenate([score.signal for score in fit.scores(fit.best)]), np.argsort(places)
            if not drifts(signal[order], sample.s[places[order]], blocks[places[order]]):
                return
            if is_sorted(sample.s) and not timed:
                self.found.notes.append(
                    "The rows are sorted by the secret, so whatever changes along the file, such as a row number or "
                    "a date, gives it away."
                )
                return
            advice = (
                "Name the time with --time COLUMN or what stays constant with --group COLUMN, or say --independent."
            )
            yield _Doubt(
                blocks,
                "both the secret and the rows change slowly",
                "A longer stretch of time would settle it." if timed else advice,
                are_blocks=True,
            )

    def _undecided(self, fit: CrossFit, cautious: CrossFit | str, doubt: _Doubt) -> Audit:
        found = self.found
        found.independent_bits = found.independent_bits or min(leak_bits(fit), found.entropy_bits)
        if isinstance(cautious, str):
            outcome = "too few groups are left to test"
        else:
            measure(found, cautious)
            outcome = f"no leak is shown ({amount(found.leak_bits)} bit)"
        found.complete = not (fit.reader.missed or gap_in_coverage(fit, self.secret, self.is_test))
        found.reason = (
            f"Taken as independent, the rows leak {amount(found.independent_bits)} bit. But {doubt.reason}, and "
            f"allowing for that, {outcome}. {doubt.advice}"
        )
        self._attribute(fit)
        return found

    def _explain_leak(self, fit: CrossFit) -> None:
        found = self.found
        best = next(probe for probe in found.probes if probe.name == fit.best)
        found.verdict, found.probe = "leak", best.name
        found.reason = f"The {best.name} probe reads the secret from {best.finds}."
        if wrong := [probe.name for probe in found.probes if probe.below_chance]:
            found.notes.append(
                f"Some probes ({', '.join(wrong)}) were reliably worse than chance, which is a leak too: an attacker "
                "flips the answer. This happens when an eraser was fitted on these very rows. A claim about the eraser "
                "itself needs rows that it never saw."
            )
        self._attribute(fit)

    def _attribute(self, fit: CrossFit) -> None:
        """Name the columns and the phrases that carry the leak."""
        if self._late():
            return
        sample = self.sample
        self.found.columns = carriers(fit, self.rng)
        if sample.inputs.ngrams and fit.chances.get(PHRASES.name, 1) <= LEAK_LEVEL:
            expected, classes = fit.reader.expected(sample.rows), list(self.found.classes)
            self.found.phrases = sample.inputs.ngrams.telling(sample.rows, sample.s, expected, classes)

    def _explain_silence(self, fit: CrossFit, gap: str | None) -> None:
        found = self.found
        if not (gap or self._late()):
            planting = Planting.of(
                self.table, self.sample.rows, fit.groups, fit.folds[0], fit.reader.prior, fit.bar, self.seed
            )
            found.sensitivity = planting.run(self.each)
        planted = found.sensitivity
        if any(code.missed_bits for code in planted) and not any(code.caught_bits for code in planted):
            found.complete = False
            found.reason = "Even strong codes planted in these rows went unseen, so finding nothing means little."
        elif fit.reader.missed:
            found.reason = f"The budget ran out before these probes: {', '.join(fit.reader.missed)}."
        elif gap:
            found.reason = gap
        elif found.p_value <= DOUBT_LEVEL:
            found.reason = "There is a hint of a leak, too weak to tell from luck. More rows would settle it."
        elif reads_single_rows(fit):
            found.reason = (
                f"The probes read {amount(found.leak_bits)} bit, but with so few groups of each size that could be "
                "luck. More groups would settle it."
            )
        else:
            found.verdict = "none-found"
            found.reason = "No probe did better than chance. A leak of another kind may remain."

    def _late(self) -> bool:
        return self.deadline is not None and time.monotonic() > self.deadline


def _counted(table: Table, secret: Secret) -> Audit:
    """An audit that has counted the rows and tested nothing yet."""
    counts = np.bincount(secret.codes[secret.codes >= 0], minlength=len(secret.classes))
    return Audit(
        verdict="inconclusive",
        reason="",
        secret=secret.name,
        given=table.given.names if table.given else [],
        entropy_bits=(entropy := max(0.0, entropy_bits(counts / max(1, counts.sum())))),
        leak_bits_high=entropy,
        rows_audited=int(counts.sum()),
        rows_read=len(secret.codes),
        rows_without_secret=secret.rows_without,
        rows_in_rare_classes=sum(secret.rare_classes.values()),
        rare_classes=dict(list(secret.rare_classes.items())[:LISTED_RARE_CLASSES]),
        classes=dict(zip(secret.classes, counts.tolist(), strict=True)),
        notes=[*table.notes, *secret.notes],
    )
