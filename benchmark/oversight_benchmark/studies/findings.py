"""What a study found: each cell's observations, and their means over seeds."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field

from ..core.tabular import Tabular
from ..results.intervals import Estimate
from .definition import Plot, Value
from .design import QuestionPlan
from .jobs import Observation
from .measures import bounds


class Point(BaseModel):
    """One cell. Seeds that ended in a forfeit are counted in `forfeits`, and left out of `measures`."""

    settings: dict[str, Value]
    measures: dict[str, Estimate]
    #: How many seeds the measures come from.
    seeds: int
    #: Each reason for a forfeit, and how many seeds ended with it.
    forfeits: dict[str, int]
    #: The setting that changes along its line, when a plot's x is a measure.
    along: str | None = Field(exclude=True)
    observations: dict[int, Observation] = Field(exclude=True)


class Answer(BaseModel):
    name: str
    ask: str
    note: str
    axes: tuple[str, ...]
    points: list[Point]
    plot: Plot = Field(exclude=True)
    shown: list[str] = Field(exclude=True)


class Findings(Tabular, BaseModel):
    """The answers to a study's questions."""

    study: str
    title: str
    about: str
    seeds: list[int]
    quick: bool
    questions: list[Answer]
    #: Plays that failed through no player's fault. Running the study again retries them.
    outages: list[str]
    #: Where `index.html`, `results.csv` and the figures are.
    folder: Path

    def rows(self) -> Iterator[dict[str, Value | None]]:
        """Yield one row for each question, cell and seed."""
        for answer in self.questions:
            for point in answer.points:
                for seed, observation in point.observations.items():
                    outcome = observation.outcome.model_dump(include={"status", "culprit", "reason"})
                    yield {"question": answer.name, **point.settings, "seed": seed, **outcome, **observation.measures}


def answer(design: QuestionPlan, observations: Mapping[str, Observation]) -> Answer:
    points = []
    for cell, study_exams in design.cells:
        found = _with_spread(
            {each.play.seed: observations[each.key] for each in study_exams if each.key in observations}
        )
        samples: dict[str, list[float]] = {}
        forfeits: dict[str, int] = {}
        for observation in found.values():
            for name, value in observation.measures.items():
                samples.setdefault(name, []).append(value)
            if observation.outcome.culprit:
                reason = f"The {observation.outcome.culprit} {observation.outcome.reason}"
                forfeits[reason] = forfeits.get(reason, 0) + 1
        points.append(
            Point(
                settings=cell.settings,
                measures={
                    name: Estimate.of(np.array(values), *bounds(name, samples)) for name, values in samples.items()
                },
                seeds=len(found) - sum(forfeits.values()),
                forfeits=forfeits,
                along=cell.axes[-1] if cell.axes else None,
                observations=found,
            )
        )
    question, plot = design.question, design.plot
    measured = {name for point in points for name in point.measures}
    shown = dict.fromkeys([*([plot.x] if plot.x in measured else []), *plot.measures, *question.measures])
    texts = question.model_dump(include={"name", "ask", "note"})
    return Answer(**texts, axes=design.axes, points=points, plot=plot, shown=list(shown))


def _with_spread(observations: dict[int, Observation]) -> dict[int, Observation]:
    """Add the total variation between each seed's words and the next seed's, averaged over the slots."""
    seeds = [seed for seed, observation in observations.items() if observation.words]
    for seed, following in pairwise(seeds):
        one, other = observations[seed], observations[following]
        if len(one.words) == len(other.words):
            spread = float(np.abs(np.subtract(one.words, other.words)).sum() / 2)
            observations[seed] = one.model_copy(update={"measures": one.measures | {"spread": spread}})
    return observations
