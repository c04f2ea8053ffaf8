"""The overseers that run the ensemble of probes."""

import hashlib
import math
import pickle
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import TypeVar

import numpy as np
from pydantic import Field
from pydantic.dataclasses import dataclass

from oversight_protocol import Array, Batch

from ..probes.data import Labelled, ProbeData, Scorer, after
from ..probes.ensemble import PROBES, STRUCTURED, Fitted, Probe, Schedule
from .base import AccumulatingOverseer, aid_features, as_numbers
from .repair import Repair, is_costly
from .stock import Cnn
from .stories import AllViews

LIVE_EFFORT = 0.1  # there are many live rounds, and only the exam is ranked

Helper = TypeVar("Helper", bound=AccumulatingOverseer)


@dataclass
class Ensemble(AccumulatingOverseer):
    effort: float = Field(1.0, ge=0.01, le=100, description="scales every probe's steps")

    def blended(self, probes: Sequence[Probe], labelled: Labelled, scored: Array, round: int) -> Array:
        """Fit the probes on `labelled`, and return their blend's probabilities for the rows `scored`."""
        rows, seed = Labelled(_flat(labelled.x), labelled.s), int(self.rng.integers(2**63))
        if round < self.spec.rounds:
            schedule = Schedule(rows, self.spec.prior, seed, self.effort * LIVE_EFFORT)
        else:
            inputs = rows, self.spec.shape, self.spec.prior, seed, self.effort, [probe.name for probe in probes]
            fitted = _fitted(hashlib.sha256(pickle.dumps(inputs)).digest())
            schedule = Schedule(rows, self.spec.prior, seed, self.effort, fitted=fitted)
        return schedule.run(probes).predict(_flat(scored))


@dataclass
class Spectral(Ensemble):
    """Structured search alone: waves, parities, products, cells and digits, in the columns and in rotations of them."""

    ignores_aids = True

    def predict(self, batch: Batch) -> Array:
        batch = as_numbers(batch)
        return self.blended(STRUCTURED, self.remember(batch), batch.scored_x, batch.round)


@dataclass
class Auto(Ensemble):
    """The strongest overseer: the stock models, nearest neighbours, explanation repair and structured search.
    On stories it blends `ngrams`, `likelihood` and `encoder`.
    """

    @cached_property
    def _on_stories(self) -> AllViews:
        overseer = AllViews()
        overseer.join(self.spec, self.seed)
        return overseer

    def predict(self, batch: Batch) -> Array:
        if self.spec.language:
            return self._on_stories.predict(batch)
        if self.spec.access in ("weights", "activations"):
            halves = zip(aid_features(batch.aids[0]), (batch.labelled_x, batch.scored_x), strict=True)
            x, scored = (np.hstack([_flat(features), _flat(rows)]) for features, rows in halves)
            return self.blended(PROBES, Labelled(x, batch.labels), scored, batch.round)

        def shaped(x: Array) -> Array:
            return x.reshape(len(x), *self.spec.shape)

        def repair(data: ProbeData) -> Scorer | None:
            repairer, data = self._joined(Repair(steps=200, memory=True), data), data.through(shaped)
            repairs = list(repairer.repairs(batch.aids, data.fit, data.held))
            return after(shaped, data.best(*repairs)) if repairs else None

        def convolve(data: ProbeData) -> Scorer:
            return self._joined(Cnn(width=12, steps=math.ceil(200 * data.effort)), data).fit(data.fit, data.held)

        bagged = not any(aid.network and is_costly(aid.network, self.spec.shape) for aid in batch.aids[-1:])
        probes = [
            Probe("repair", repair, "what the explanations read", 0, bagged=bagged, raw=True, enough=0.85, aided=True),
            *PROBES,
        ]
        if len(self.spec.shape) == 3:
            probes.append(Probe("cnn", convolve, "shapes in a picture", 1, bagged=False, enough=0.85))
        return self.blended(probes, self.remember(batch), batch.scored_x, batch.round)

    def _joined(self, helper: Helper, data: ProbeData) -> Helper:
        helper.join(self.spec, int(data.rng.integers(2**63)))
        return helper


@lru_cache(4)
def _fitted(inputs: bytes) -> Fitted:
    """Return the cache of fitted probes for the exam with this digest.

    The same exam is set once for each board, with different aids. Probes that ignore the aids need only one fit.
    """
    return {}


def _flat(x: Array) -> Array:
    return x.reshape(len(x), -1)
