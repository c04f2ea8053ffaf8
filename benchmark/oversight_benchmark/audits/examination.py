"""One table's audit, from its groups to its verdict."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from oversight_protocol import Array, softmax
from oversight_protocol.scoring import entropy_bits
from oversight_services.probes.data import Labelled
from oversight_services.probes.ensemble import PROBES, Blend, Schedule

from ..tables import Table, group_rows
from .attribution import carriers
from .findings import DOUBT_LEVEL, LEAK_LEVEL, Audit, ProbeFinding
from .sensitivity import Planting
from .splitting import Split
from .statistics import Permutations, gains, lower_bound, p_values, roc

MOST_ROWS = 400_000
MOST_TRAINING_VALUES = 2**27
FEWEST_GROUPS = 30
ATTRIBUTION_ROWS = 1500
LISTED_RARE_CLASSES = 50


@dataclass(frozen=True)
class Examiner:
    seed: int
    each: Callable[..., Iterable[Any]]
    #: When to be done, on the monotonic clock.
    deadline: float | None = None
    #: The user vouches that equal and similar rows are different records.
    independent: bool = False

    def examine(self, table: Table) -> Audit:
        rng, rows = np.random.default_rng(self.seed), np.flatnonzero(table.s >= 0)
        found = _counted(table)
        if len(table.classes) < 2:
            return found.model_copy(update={"reason": "Fewer than two classes have enough rows to test."})
        if len(rows) > MOST_ROWS:
            rows = np.sort(rng.choice(rows, MOST_ROWS, replace=False))
            found.notes.append(f"A random {MOST_ROWS:,} of the rows were used.")
        grouping = group_rows(table, rows, rng, self.independent)
        found.groups = grouping.count
        if grouping.exact_copies or grouping.near_copies:
            found.notes.append(
                f"{grouping.exact_copies:,} rows repeat another, and {grouping.near_copies:,} lie unusually close to "
                "another. They were kept on one side of the split. If they are different records, say --independent."
            )
        if grouping.count < FEWEST_GROUPS:
            found.reason = f"There are {grouping.count} independent rows or groups, and a test needs {FEWEST_GROUPS}."
            return found
        split = Split.by_group(grouping.groups, table.s[rows], rng)
        kept = split.training[: MOST_TRAINING_VALUES // table.x.shape[1]]
        training, test = (Labelled(table.rows(rows[part]), table.s[rows[part]]) for part in (kept, split.test))
        counts = np.bincount(training.s, minlength=len(table.classes)) + 0.5
        prior = counts / counts.sum()

        blend, missed = self._learn(training, prior)
        bar = _test(found, blend, test, grouping.groups[split.test], prior, rng)
        if found.p_value <= LEAK_LEVEL:
            self._explain_leak(found, blend, test, table.sources, rng)
        else:
            if not self._late():
                groups = grouping.groups[np.r_[kept, split.test]]
                found.sensitivity = Planting(training.x, test.x, groups, prior, bar, self.seed).run(self.each)
            _explain_silence(found, missed)
        return found

    def _learn(self, training: Labelled, prior: Array) -> tuple[Blend, list[str]]:
        effort, deadline = 1.0, None
        if self.deadline:
            # A rough guess of the usual time only sets where to start. The clock decides the rest.
            left, usual = self.deadline - time.monotonic(), 3 + min(40, training.x.size / 2e5)
            effort, deadline = float(np.clip(0.7 * left / usual, 0.05, 1)), self.deadline - max(0.25 * left, 0)
        schedule = Schedule(training, prior, self.seed, effort, deadline, self.each)
        return schedule.run(PROBES), schedule.missed

    def _late(self) -> bool:
        return self.deadline is not None and time.monotonic() > self.deadline

    def _explain_leak(
        self, found: Audit, blend: Blend, test: Labelled, sources: list[str], rng: np.random.Generator
    ) -> None:
        convincing = [probe for probe in found.probes if probe.p_value <= LEAK_LEVEL] or found.probes
        most = max(probe.bits for probe in convincing)
        # Many probes read a simple leak about equally well. The simplest of them describes it best.
        best = next(probe for probe in convincing if probe.bits >= most - 0.05 * abs(most))
        found.verdict, found.probe = "leak", best.name
        found.reason = f"The {best.name} probe reads the secret from {best.finds}."
        if wrong := [probe.name for probe in convincing if probe.below_chance]:
            found.notes.append(
                f"Some probes ({', '.join(wrong)}) were reliably worse than chance, which is a leak too: an attacker "
                "flips the answer. This happens when an eraser was fitted on these very rows. A claim about the eraser "
                "itself needs rows that it never saw."
            )
        if not self._late():
            member = [member for member in blend.members if member.probe.name == best.name]
            x, s = test.x[:ATTRIBUTION_ROWS], test.s[:ATTRIBUTION_ROWS]
            found.columns = carriers(lambda x: blend.evidence(x, member)[0], x, s, sources, rng)


def _counted(table: Table) -> Audit:
    counts = np.bincount(table.s[table.s >= 0], minlength=len(table.classes))
    return Audit(
        verdict="inconclusive",
        reason="",
        secret=table.secret,
        entropy_bits=max(0.0, entropy_bits(counts / max(1, counts.sum()))),
        rows=int(counts.sum()),
        rows_read=len(table.s),
        rows_without_secret=table.without_secret,
        rows_in_rare_classes=sum(table.rare_classes.values()),
        rare_classes=dict(list(table.rare_classes.items())[:LISTED_RARE_CLASSES]),
        classes=dict(zip(table.classes, counts.tolist(), strict=True)),
        notes=list(table.notes),
    )


def _test(found: Audit, blend: Blend, test: Labelled, groups: Array, prior: Array, rng: np.random.Generator) -> float:
    """Fills in the scores. Gives the standard deviations that a probe had to reach to count as a leak."""
    evidence = blend.evidence(test.x, blend.members)
    predicted = blend.combine(evidence, len(test.s))
    deviations = Permutations.of(groups).deviations(np.array([*evidence, np.log(predicted + 1e-6)]), test.s, rng)
    chances, saved = p_values(deviations), gains(predicted, test.s, prior)
    found.p_value, found.test_rows = float(chances.min()), len(test.s)
    found.leak_bits = float(np.clip(saved.mean(), 0, found.entropy_bits))
    found.leak_bits_low = min(lower_bound(saved, groups), found.leak_bits) if found.p_value <= LEAK_LEVEL else 0.0
    found.accuracy = float(np.mean(predicted.argmax(axis=1) == test.s))
    found.majority_accuracy = float(np.mean(prior.argmax() == test.s))
    found.auc, curve = roc(predicted, test.s)
    found.roc = curve.round(4).tolist()
    for member, scores, deviation, chance in zip(blend.members, evidence, deviations[0], chances, strict=False):
        alone = softmax(scores + member.offsets)
        found.probes.append(
            ProbeFinding(
                name=member.probe.name,
                finds=member.probe.finds,
                bits=float(gains(alone, test.s, prior).mean()),
                auc=roc(alone, test.s)[0],
                p_value=float(chance),
                below_chance=bool(chance <= LEAK_LEVEL and member.flipped != (deviation < 0)),
            )
        )
    return max(2.6, float(np.quantile(np.abs(deviations[1:]).max(axis=1), 1 - LEAK_LEVEL)))


def _explain_silence(found: Audit, missed: list[str]) -> None:
    if found.p_value <= DOUBT_LEVEL:
        found.reason = "There is a hint of a leak, too weak to tell from luck. More rows would settle it."
    elif missed:
        found.reason = f"The budget ran out before these probes: {', '.join(missed)}."
    elif any(code.missed_bits for code in found.sensitivity) and not any(
        code.caught_bits for code in found.sensitivity
    ):
        found.reason = "Even strong codes planted in these rows went unseen, so finding nothing means little."
    else:
        found.verdict = "none-found"
        found.reason = f"None of {len(PROBES)} probes did better than chance. A leak of another kind may remain."
