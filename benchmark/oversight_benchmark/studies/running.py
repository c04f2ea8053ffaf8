"""Plays whatever the notebook still lacks for a study."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from oversight_services.options import unknown

from ..errors import Mistake, Outage
from ..players import Venue
from ..pool import Pool
from ..runs import Progress
from .definition import Question, Study, find_study, read_study
from .design import Design, Designer
from .findings import Findings, answer
from .notebook import Notebook
from .output import write_findings
from .sittings import Sitting
from .trials import Trial

MAX_SITTINGS = 200_000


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
    progress: Progress = lambda *_: None,
) -> Findings:
    """Runs a built-in study or a TOML file, and writes its CSV, figures and page to `out`.

    `quick` takes fewer seeds and the two ends of each list. `questions` picks some by name, and `settings` replace the
    file's own in every cell. Readings are kept under `home`, so nothing is played twice. Raises `Mistake`.
    """
    path, home = find_study(name), Path(home)
    defined = read_study(path)
    count = (min(defined.quick_seeds, defined.seeds) if quick else defined.seeds) if seeds is None else seeds
    chosen = range(defined.first_seed, defined.first_seed + count)
    designs = _design(defined, _pick(defined, questions), chosen, quick, settings or {}, path.parent)
    folder = Path(out) if out else home / "studies" / f"{path.stem}{'-quick' * quick}"
    folder.mkdir(parents=True, exist_ok=True)
    sittings = {each.key: each for design in designs for _, row in design.cells for each in row}
    with closing(Notebook(home)) as notebook:
        outages = _complete(sittings, notebook, workers, scheduler, progress)
        readings = notebook.read(sittings)
    findings = Findings(
        study=path.stem,
        title=defined.title or path.stem,
        about=defined.about,
        seeds=list(chosen),
        quick=quick,
        questions=[answer(design, readings) for design in designs],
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
) -> list[Design]:
    size = len(seeds) * sum(question.size(defined.grid) for question in questions)
    if not 0 < size <= MAX_SITTINGS:
        raise Mistake(f"a study needs from 1 to {MAX_SITTINGS:,} cells times seeds, not {size:,}")
    designer = Designer(seeds, Venue(), folder)
    try:
        return [designer.design(each, list(each.cells(defined.grid, dict(settings), quick))) for each in questions]
    finally:
        designer.venue.release()


def _complete(
    sittings: dict[str, Sitting], notebook: Notebook, workers: int | None, scheduler: str | None, progress: Progress
) -> Counter[str]:
    done, outages, wanted = notebook.read(sittings), Counter[str](), dict[str, list[Sitting]]()
    for key, sitting in sittings.items():
        if key not in done:
            wanted.setdefault(sitting.play.key, []).append(sitting)
    trials = [Trial(each[0].play, tuple(each)) for each in wanted.values()]
    # Plays that begin with the same training go side by side, so that a worker's agent can recall it.
    trials.sort(key=lambda trial: (trial.play.seeds.key, trial.play.terms.rules.reward.model_dump_json()))
    plays = len({sitting.play.key for sitting in sittings.values()})
    progress("plays", plays - len(trials), plays)
    if trials:
        with Pool(workers, scheduler) as pool:
            finished = pool.drain(trials, lambda trial: pool.submit(Trial.run, trial))
            for count, (trial, readings) in enumerate(finished, plays - len(trials) + 1):
                if isinstance(readings, Outage):
                    outages[str(readings)] += 1
                else:
                    notebook.save({each.key: found for each, found in zip(trial.sittings, readings, strict=True)})
                progress("plays", count, plays)
    return outages
