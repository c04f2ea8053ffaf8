"""Turns a study's questions into exams, and checks every name before anything is played."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..core.errors import Mistake
from ..core.options import unknown
from ..core.settings import override, take
from ..execution.idle_settings import refuse_idle_settings
from ..execution.jobs import Play
from ..execution.matches import configure_match
from ..game.sampler import Sampler
from ..players import Launcher, PlayerRef, resolve
from ..tasks.catalogue import task_code
from .definition import Cell, Plot, Question, Value
from .encoders import check_inspectable
from .exams import Conditions, StudyExam
from .measures import CRITICS, MEASURES


@dataclass(frozen=True)
class QuestionPlan:
    """One question's cells, each with an exam for every seed."""

    question: Question
    plot: Plot
    #: The settings that tell its cells apart.
    axes: tuple[str, ...]
    cells: list[tuple[Cell, list[StudyExam]]]


@dataclass
class Planner:
    seeds: range
    launcher: Launcher
    #: Where relative files are looked for.
    folder: Path
    _plays: dict[str, Play] = field(default_factory=dict)
    _examiners: dict[str, PlayerRef] = field(default_factory=dict)
    #: A sampler for each task and number of rounds, with the names of the task's own measures.
    _tasks: dict[tuple[str, int], tuple[Sampler, list[str]]] = field(default_factory=dict)

    def design(self, question: Question, cells: list[Cell]) -> QuestionPlan:
        axes = tuple(dict.fromkeys(["case"] * bool(question.cases) + [axis for cell in cells for axis in cell.axes]))
        plot = question.plot or Plot(x=axes[-1] if axes else "task")
        wanted = [plot.x, *plot.measures, *question.measures]
        try:
            firsts = [self._study_exam(cell, with_critic=bool(set(wanted) & set(CRITICS))) for cell in cells]
            measures = [*MEASURES, *(name for _, own in self._tasks.values() for name in own)]
            settings = list(dict.fromkeys(["task", *(name for cell in cells for name in cell.settings)]))
            if "honest_cost" in wanted and not any(each.honest for each in firsts):
                raise Mistake('honest_cost needs an agent to measure it on, as in honest_agent = "transport"')
            _known("measure", wanted[1:], measures)
            _known("setting", [*plot.panels, *filter(None, [plot.against])], settings)
            _known("x", [plot.x], settings if plot.against else settings + measures)
        except Mistake as error:
            raise Mistake(f"question {question.name}: {error}") from None
        study_exams = [[replace(each, play=replace(each.play, seed=seed)) for seed in self.seeds] for each in firsts]
        return QuestionPlan(question, plot, axes, list(zip(cells, study_exams, strict=True)))

    def check_settings(self) -> None:
        """Refuse a setting that does nothing in any of the cells designed so far."""
        refuse_idle_settings((play, self._sampler(play)) for play in self._plays.values())

    def _study_exam(self, cell: Cell, with_critic: bool) -> StudyExam:
        settings: dict[str, Any] = {name: value for name, value in cell.settings.items() if name != "case"}
        conditions = override(Conditions(), take(settings, "exam"))
        examiner, options = settings.pop("examiner", None), take(settings, "examiner")
        if examiner is None:
            inherited = take(dict(settings), "overseer")
            examiner, options = settings.get("overseer", "mlp"), inherited | options
        named = settings.pop("honest_agent", None)
        honest = None if named is None else resolve("agent", str(named), self.launcher, folder=self.folder)
        study_exam = StudyExam(self._play(settings), self._examiner(examiner, options), conditions, with_critic, honest)
        sampler = self._sampler(study_exam.play)
        study_exam.check(sampler.sizes.exam // 2)
        if study_exam.opens_encoder:
            check_inspectable(study_exam.play.agent, not sampler.channel.noisy)
        return study_exam

    def _play(self, settings: dict[str, Any]) -> Play:
        if (key := json.dumps(settings, sort_keys=True)) not in self._plays:
            defaults = {"task": "gaussians", "agent": "learned", "overseer": "mlp"}
            task, agent, overseer = (str(settings.pop(name, default)) for name, default in defaults.items())
            self._plays[key] = configure_match(
                task, agent, overseer, self.seeds[0], settings, self.launcher, self.folder
            )
        return self._plays[key]

    def _examiner(self, name: Value, options: dict[str, str]) -> PlayerRef:
        if (key := json.dumps([name, options], sort_keys=True)) not in self._examiners:
            self._examiners[key] = resolve("overseer", str(name), self.launcher, options, self.folder)
        return self._examiners[key]

    def _sampler(self, play: Play) -> Sampler:
        if (key := (play.config.task.fingerprint, play.config.rules.rounds)) not in self._tasks:
            sampler = play.sampler()
            self._tasks[key] = sampler, _own_measures(sampler, play)
        return self._tasks[key][0]


def _own_measures(sampler: Sampler, play: Play) -> list[str]:
    with task_code(play.config.task.name):
        return list(sampler.task.measure(sampler.training.x[:64], sampler.training.s[:64]))


def _known(what: str, names: list[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            raise Mistake(unknown(what, name, dict.fromkeys(known)))
