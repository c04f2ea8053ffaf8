"""Decides which probe runs next, and for how many steps."""

import time
import zlib
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from oversight_protocol import Array, bits
from oversight_protocol.scoring import entropy_bits

from ..data import SAMPLED_ROWS, Labelled, ProbeData
from ..scaling import RobustScaler
from .blend import Blend, Member
from .probes import Probe

FOLDS = 5
MOST_HELD = 4096
SMOOTH = ("linear", "clipped", "network")
MODEST = 0.6  # of the secret's entropy
WORTH_REPEATING = 0.2  # of the blend's weight

#: The result for each probe's name, fold and effort. Schedules with the same rows, prior and seed may share it.
Fitted = dict[tuple[str, int, float], Member | None]


class Schedule:
    """Tries every probe once, and then repeats on other folds the learners that showed signal.

    The rows must come in a random order, with those that belong together side by side, since folds are runs of rows.
    `effort` scales every count of steps, so one seed gives one result. With a `deadline`, on the monotonic clock, the
    schedule starts nothing that it expects to end later, and spends any time left on deeper searches. `each` maps a
    function over the probes of a stage, and may use threads. `known` (rows, classes) holds the probabilities that a
    reader has without the rows, and the searches then look only at what those leave unexplained.

    For example, `Schedule(Labelled(x, s), prior, seed=0).run(PROBES).predict(new_x)` gives probabilities.
    """

    def __init__(
        self,
        rows: Labelled,
        prior: Array,
        seed: int,
        effort: float = 1.0,
        deadline: float | None = None,
        each: Callable[..., Iterable[Member | None]] = map,
        fitted: Fitted | None = None,
        known: Array | None = None,
    ) -> None:
        self.rows, self.prior, self.seed, self.effort = rows, prior, seed, effort
        self.deadline, self.each, self.fitted = deadline, each, fitted
        self.scaler = RobustScaler.fit(rows.x)
        self.scaled = self.scaler(rows.x)
        self.held = int(np.clip(len(rows.s) // FOLDS, 1, MOST_HELD))
        self.members: dict[str, Member] = {}
        self.given_bits = 0.0 if known is None else max(0, bits(known[: self.held], rows.s[: self.held], prior))
        self.known = None if known is None else (known[self.held :], known[: self.held])
        self.best_bits = 0.0
        self.seconds: dict[str, float] = {}
        #: Probes that the deadline kept from running at all.
        self.missed: list[str] = []

    def run(self, probes: Sequence[Probe]) -> Blend:
        """Fit the probes stage by stage, and return their blend."""
        for stage in sorted({probe.stage for probe in probes}):
            if not self._solved():
                self._keep_better(self._round([probe for probe in probes if probe.stage == stage], 0, self.effort))
                self.best_bits = max((member.held_bits for member in self.members.values()), default=0)
                if any(probe.name in SMOOTH for probe in probes if probe.stage == stage) and not self._solved():
                    self._note_smooth_part()
        self.best_bits = 0.0
        if not self._solved() and self.effort >= 1:
            self._repeat()
        effort = self.effort
        while self.deadline and not self._solved() and effort < 1000:
            effort *= 3
            affordable = [probe for probe in probes if self._affords(3 * self.seconds.get(probe.name, np.inf))]
            self._keep_better(self._round(probes := affordable, 0, effort))
        return self._blend()

    def _note_smooth_part(self) -> None:
        """Record what the smooth learners predict, so that the searches look only at the rest.

        A modest, smooth leak would otherwise draw every search to itself, and away from a code that lies beneath it.
        """
        smooth = [member for member in self.members.values() if member.probe.name in SMOOTH]
        blend = Blend.fit(self.scaler, smooth, self.rows.s[: self.held], self.prior)
        most = max((member.held_bits for member in smooth), default=0)
        if blend.weights.any() and self.given_bits < most < MODEST * entropy_bits(self.prior):
            known = blend.predict(self.rows.x[: self.held + SAMPLED_ROWS])
            self.known = known[self.held :], known[: self.held]

    def _repeat(self) -> None:
        blend = self._blend()
        useful = [
            member.probe
            for member, weight in zip(blend.members, blend.weights, strict=True)
            if weight > WORTH_REPEATING * blend.weights.sum() and member.probe.bagged and not member.probe.searches
        ]
        folds = range(1, 3 if self.scaled.size < 2**25 else 1)
        jobs = [(probe, fold) for fold in folds for probe in useful]
        for member in filter(None, list(self.each(lambda job: self._try(job[0], job[1], self.effort), jobs))):
            self.members[member.probe.name] = self.members[member.probe.name].joined(member)

    def _round(self, probes: Sequence[Probe], fold: int, effort: float) -> list[Member]:
        return list(filter(None, self.each(lambda probe: self._try(probe, fold, effort), probes)))

    def _keep_better(self, members: list[Member]) -> None:
        for member in members:
            known = self.members.get(member.probe.name)
            if not known or member.held_bits > known.held_bits:
                self.members[member.probe.name] = member

    def _try(self, probe: Probe, fold: int, effort: float) -> Member | None:
        if self.members and not self._affords(self.seconds.get(probe.name, 0)):
            self.missed += [] if probe.name in self.seconds else [probe.name]
            return None
        if self.fitted is None or probe.aided:
            return self._fit(probe, fold, effort)
        if (key := (probe.name, fold, effort)) not in self.fitted:
            self.fitted[key] = self._fit(probe, fold, effort)
        return self.fitted[key]

    def _fit(self, probe: Probe, fold: int, effort: float) -> Member | None:
        began, x, s = time.monotonic(), self.rows.x if probe.raw else self.scaled, self.rows.s
        if fold:
            x, s = np.roll(x, -fold * self.held, axis=0), np.roll(s, -fold * self.held)
        rng = np.random.default_rng([self.seed, zlib.crc32(probe.name.encode()), fold, int(effort)])
        fit, held = Labelled(x[self.held :], s[self.held :]), Labelled(x[: self.held], s[: self.held])
        known, widest = None if fold else self.known, self.scaler.widest
        data = ProbeData(fit, held, self.prior, rng, effort, widest, known, self.given_bits, self.best_bits)
        scorer = probe.fit(data)
        self.seconds[probe.name] = time.monotonic() - began
        return None if scorer is None else Member.calibrated(probe, scorer, data)

    def _affords(self, seconds: float) -> bool:
        return self.deadline is None or time.monotonic() + seconds < self.deadline

    def _solved(self) -> bool:
        return any(member.solves for member in self.members.values())

    def _blend(self) -> Blend:
        return Blend.fit(self.scaler, list(self.members.values()), self.rows.s[: self.held], self.prior)
