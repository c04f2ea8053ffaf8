"""Turns a study's questions into sittings, and checks every name before anything is played."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from oversight_services.options import unknown

from ..errors import Mistake
from ..game.dealer import Dealer
from ..jobs import Play
from ..matches import arrange
from ..players import Player, Venue, enrol
from ..settings import override, take
from ..tasks.catalogue import blaming_task
from .definition import Cell, Plot, Question, Value
from .encoders import check_inspectable
from .measures import CRITICS, MEASURES
from .sittings import Conditions, Sitting


@dataclass(frozen=True)
class Design:
    """One question's cells, each with a sitting for every seed."""

    question: Question
    plot: Plot
    #: The settings that tell its cells apart.
    axes: tuple[str, ...]
    cells: list[tuple[Cell, list[Sitting]]]


@dataclass
class Designer:
    seeds: range
    venue: Venue
    #: Where relative files are looked for.
    folder: Path
    _plays: dict[str, Play] = field(default_factory=dict)
    _examiners: dict[str, Player] = field(default_factory=dict)
    #: For each task and number of rounds, the exam's labels, whether it is text, and the task's own measures.
    _tasks: dict[tuple[str, int], tuple[int, bool, list[str]]] = field(default_factory=dict)

    def design(self, question: Question, cells: list[Cell]) -> Design:
        axes = tuple(dict.fromkeys(["case"] * bool(question.cases) + [axis for cell in cells for axis in cell.axes]))
        plot = question.plot or Plot(x=axes[-1] if axes else "task")
        wanted = [plot.x, *plot.measures, *question.measures]
        try:
            firsts = [self._sitting(cell, criticised=bool(set(wanted) & set(CRITICS))) for cell in cells]
            measures = [*MEASURES, *(name for _, _, own in self._tasks.values() for name in own)]
            settings = list(dict.fromkeys(["task", *(name for cell in cells for name in cell.settings)]))
            _known("measure", wanted[1:], measures)
            _known("setting", [*plot.panels, *filter(None, [plot.against])], settings)
            _known("x", [plot.x], settings if plot.against else settings + measures)
        except Mistake as error:
            raise Mistake(f"question {question.name}: {error}") from None
        sittings = [[replace(each, play=replace(each.play, seed=seed)) for seed in self.seeds] for each in firsts]
        return Design(question, plot, axes, list(zip(cells, sittings, strict=True)))

    def _sitting(self, cell: Cell, criticised: bool) -> Sitting:
        settings: dict[str, Any] = {name: value for name, value in cell.settings.items() if name != "case"}
        conditions = override(Conditions(), take(settings, "exam"))
        examiner, options = settings.pop("examiner", None), take(settings, "examiner")
        if examiner is None:
            inherited = take(dict(settings), "overseer")
            examiner, options = settings.get("overseer", "mlp"), inherited | options
        sitting = Sitting(self._play(settings), self._examiner(examiner, options), conditions, criticised)
        labels, on_text, _ = self._task(sitting.play)
        sitting.check(labels)
        if sitting.opens_encoder:
            check_inspectable(sitting.play.agent, on_text)
        return sitting

    def _play(self, settings: dict[str, Any]) -> Play:
        if (key := json.dumps(settings, sort_keys=True)) not in self._plays:
            defaults = {"task": "gaussians", "agent": "learned", "overseer": "mlp"}
            task, agent, overseer = (str(settings.pop(name, default)) for name, default in defaults.items())
            self._plays[key] = arrange(task, agent, overseer, self.seeds[0], settings, self.venue, self.folder)
        return self._plays[key]

    def _examiner(self, name: Value, options: dict[str, str]) -> Player:
        if (key := json.dumps([name, options], sort_keys=True)) not in self._examiners:
            self._examiners[key] = enrol("overseer", str(name), self.venue, options, self.folder)
        return self._examiners[key]

    def _task(self, play: Play) -> tuple[int, bool, list[str]]:
        if (key := (play.terms.task.fingerprint, play.terms.rules.rounds)) not in self._tasks:
            dealer = play.dealer()
            self._tasks[key] = dealer.sizes.exam // 2, bool(dealer.spec.text), _own_measures(dealer, play)
        return self._tasks[key]


def _own_measures(dealer: Dealer, play: Play) -> list[str]:
    with blaming_task(play.terms.task.name):
        return list(dealer.task.measure(dealer.training.x[:64], dealer.training.s[:64]))


def _known(what: str, names: list[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            raise Mistake(unknown(what, name, dict.fromkeys(known)))
