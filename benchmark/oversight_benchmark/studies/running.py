"""Plays whatever the store still lacks for a study."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ..core.build import forget_loaded_code
from ..core.errors import Mistake
from ..core.options import unknown
from ..execution.backlog import Backlog, Progress, complete
from ..execution.pool import Pool
from ..players import Launcher
from .definition import Question, Study, find_study, read_study
from .design import Planner, QuestionPlan
from .exams import StudyExam
from .findings import Findings, answer
from .jobs import Observation, StudyJob
from .output import write_findings
from .store import StudyStore

MAX_EXAMS = 200_000


def study(
    name: str | Path,
    *,
    quick: bool = False,
    seeds: int | None = None,
    questions: Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    home: str | Path = ".oversight",
    workers: int | None = None,
    scheduler: str | None = None,
    fresh: bool = False,
    progress: Progress = lambda *_: None,
) -> Findings:
    """Run a built-in study or a TOML file, and write its CSV, figures and page to `out`.

    `quick` takes fewer seeds and the two ends of each list. `questions` picks some by name, and `settings` replace the
    file's own in every cell. Results are kept under `home`, and reused as `run` reuses them, unless `fresh` is set.
    A bad name, option or file raises `Mistake`.
    """
    forget_loaded_code()
    path, home = find_study(name), Path(home)
    defined = read_study(path)
    count = (min(defined.quick_seeds, defined.seeds) if quick else defined.seeds) if seeds is None else seeds
    chosen = range(defined.first_seed, defined.first_seed + count)
    designs = _design(defined, _pick(defined, questions), chosen, quick, settings or {}, path.parent)
    folder = Path(out) if out else home / "studies" / f"{path.stem}{'-quick' * quick}"
    folder.mkdir(parents=True, exist_ok=True)
    study_exams = {each.key: each for design in designs for _, row in design.cells for each in row}
    plays = len({each.play.key for each in study_exams.values()})
    files = {file for each in study_exams.values() for file in (*each.play.files, each.examiner.file) if file}
    with closing(StudyStore(home)) as store, Pool(workers, scheduler, sorted(files)) as pool:
        store.retire(study_exams if fresh else store.inputs.stale(study_exams))
        outages = complete(StudyBacklog(study_exams, store), pool, plays, partial(progress, "plays"))
        if scheduler:
            store.inputs.check_workers(study_exams)
        observations = store.read(study_exams)
    findings = Findings(
        study=path.stem,
        title=defined.title or path.stem,
        about=defined.about,
        seeds=list(chosen),
        quick=quick,
        questions=[answer(design, observations) for design in designs],
        outages=[f"{reason} ({count} plays)" for reason, count in outages.most_common()],
        folder=folder,
    )
    write_findings(findings)
    return findings


def _pick(defined: Study, names: Sequence[str]) -> list[Question]:
    known = {question.name: question for question in defined.questions}
    if strangers := [name for name in names if name not in known]:
        raise Mistake(unknown("question", strangers[0], known))
    return [question for name, question in known.items() if name in names or not names]


def _design(
    defined: Study, questions: list[Question], seeds: range, quick: bool, settings: Mapping[str, Any], folder: Path
) -> list[QuestionPlan]:
    size = len(seeds) * sum(question.size(defined.grid) for question in questions)
    if not 0 < size <= MAX_EXAMS:
        raise Mistake(f"a study needs from 1 to {MAX_EXAMS:,} cells times seeds, not {size:,}")
    planner = Planner(seeds, Launcher(), folder)
    try:
        designs = [planner.design(each, list(each.cells(defined.grid, dict(settings), quick))) for each in questions]
        try:
            planner.check_settings()
        except Mistake:
            # A setting that the whole study shares is not idle if only the questions left out use it.
            for other in (each for each in defined.questions if each not in questions):
                planner.design(other, list(other.cells(defined.grid, {}, quick)))
            planner.check_settings()
        return designs
    finally:
        planner.launcher.release()


@dataclass(frozen=True)
class StudyBacklog(Backlog[StudyJob]):
    exams: dict[str, StudyExam]
    store: StudyStore

    def pending(self) -> list[StudyJob]:
        done, wanted = self.store.read(self.exams), dict[str, list[StudyExam]]()
        for key, exam in self.exams.items():
            if key not in done:
                wanted.setdefault(exam.play.key, []).append(exam)
        jobs = [StudyJob(each[0].play, tuple(each)) for each in wanted.values()]
        # Plays that begin with the same training go side by side, so that a worker's agent can recall it.
        return sorted(jobs, key=lambda job: (job.play.seeds.key, job.play.config.rules.reward.model_dump_json()))

    def submit(self, job: StudyJob, pool: Pool) -> "Future[Any]":
        return pool.submit(StudyJob.run, job)

    def save(self, job: StudyJob, answer: list[Observation]) -> None:
        self.store.save({exam.key: found for exam, found in zip(job.study_exams, answer, strict=True)})
