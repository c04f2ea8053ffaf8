"""Fits probes on some rows of a table: on its numbers, on its text, and on what is given."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from oversight_protocol import Array
from oversight_services.probes.data import Labelled, ProbeData, Scorer
from oversight_services.probes.ensemble import PROBES, Blend, Member, Probe, Schedule

from ..tables import Table
from .phrases import Ngrams

Map = Callable[..., Iterable[Any]]

MOST_TRAINING_VALUES = 2**27
PHRASES = Probe("phrases", lambda _: None, "words and parts of words in the text", 0)
GIVEN = Probe("given", lambda _: None, "the given columns alone", 0)
GIVEN_PROBES = [probe for probe in PROBES if probe.name in ("linear", "network", "lookup", "trees")]


@dataclass(frozen=True, eq=False)
class Inputs:
    """What each kind of probe sees of a table's rows."""

    table: Table

    @cached_property
    def ngrams(self) -> Ngrams | None:
        return Ngrams(self.table.texts) if self.table.texts else None

    def of(self, probe: Probe, rows: Array) -> Array:
        given = self.table.given
        if probe is PHRASES and self.ngrams:
            return self.ngrams.places[rows]
        if probe is GIVEN and given:
            return given.x[rows]
        x = self.table.rows(rows)
        return np.hstack([x, given.x[rows].astype(x.dtype)]) if given else x

    def sources(self, probe: Probe) -> list[str]:
        """The user's column behind each of a probe's first inputs. What is given comes after these."""
        return self.ngrams.names if probe is PHRASES and self.ngrams else self.table.sources


@dataclass(frozen=True, eq=False)
class Reader:
    """Fitted probes and their blend."""

    inputs: Inputs
    blend: Blend
    prior: Array
    #: The probes that a deadline kept from running.
    missed: list[str]
    #: Predicts the secret from the given columns alone.
    given: Blend | None

    @classmethod
    def fit(
        cls,
        inputs: Inputs,
        rows: Array,
        s: Array,
        classes: int,
        seed: int,
        effort: float,
        deadline: float | None,
        each: Map = map,
        only: Collection[str] | None = None,
    ) -> "Reader":
        """Fit the probes named in `only`, or else all. `rows` come in a random order, with their secrets `s`."""
        most = MOST_TRAINING_VALUES // inputs.table.x.shape[1]
        rows, s = rows[:most], s[:most]
        counts = np.bincount(s, minlength=classes) + 0.5
        prior, given, known = counts / counts.sum(), None, None
        if inputs.table.given:
            # Below full effort no probe learns from the held rows, on which the blend is then fitted.
            given = Schedule(Labelled(inputs.of(GIVEN, rows), s), prior, seed, 0.9, each=each).run(GIVEN_PROBES)
            known = given.predict(inputs.of(GIVEN, rows))
        schedule = Schedule(Labelled(inputs.of(PROBES[0], rows), s), prior, seed, effort, deadline, each, known=known)
        blend = schedule.run([probe for probe in PROBES if only is None or probe.name in only])

        def member(probe: Probe, fit: Callable[[ProbeData], Scorer | None]) -> list[Member]:
            x, held = inputs.of(probe, rows), schedule.held
            parts = Labelled(x[held:], s[held:]), Labelled(x[:held], s[:held])
            data = ProbeData(*parts, prior, np.random.default_rng(seed), effort, np.arange(x.shape[1]))
            return [Member.calibrated(probe, scorer, data)] if (scorer := fit(data)) else []

        others = []
        if inputs.ngrams and (only is None or PHRASES.name in only):
            others += member(PHRASES, inputs.ngrams.fit)
        if given:
            others += member(GIVEN, lambda _: lambda x: np.log(given.predict(x) + 1e-9))
        if others:
            blend = Blend.fit(blend.scaler, [*blend.members, *others], s[: schedule.held], prior)
        return cls(inputs, blend, prior, schedule.missed, given)

    @property
    def held_bits(self) -> float:
        """The most that a probe read on the rows that it checked itself on."""
        return max((member.held_bits for member in self.blend.members), default=0.0)

    def evidence(self, rows: Array) -> list[Array]:
        """Return each member's evidence, shaped (rows, classes), in the order of the blend's members."""
        apart = [member for member in self.blend.members if member.probe in (PHRASES, GIVEN)]
        dense = self.blend.members[: len(self.blend.members) - len(apart)]
        evidence = self.blend.evidence(self.inputs.of(PROBES[0], rows), dense)
        return evidence + [member.evidence(self.inputs.of(member.probe, rows)) for member in apart]

    def scorer(self, name: str) -> Scorer:
        """Return the function that gives a probe's evidence on its own inputs."""
        member = next(member for member in self.blend.members if member.probe.name == name)
        return member.evidence if member.probe is PHRASES else lambda x: self.blend.evidence(x, [member])[0]

    def expected(self, rows: Array) -> Array:
        """The probabilities of the classes for someone who has not seen the rows."""
        return self.given.predict(self.inputs.of(GIVEN, rows)) if self.given else np.tile(self.prior, (len(rows), 1))
