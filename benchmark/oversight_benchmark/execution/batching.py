"""Groups matches into jobs. A transcript takes time to send, and a container takes longer to start than most exams."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import zip_longest

from ..tasks.builtin import GENERATED
from .jobs import Exam, ExamBatch, Job, Match, Play


def batch_jobs(matches: Iterable[Match]) -> list[Job]:
    """Return a job for each play. An image's exams are grouped by container, and all others by transcript."""
    plays: list[Job] = []
    by_transcript, by_image = defaultdict[str, list[Exam]](list), defaultdict[object, list[Exam]](list)
    for match in matches:
        if isinstance(match, Play):
            plays.append(match)
        elif match.overseer.kind == "image":
            by_image[match.overseer.identity, match.play.seed].append(match)
        else:
            by_transcript[match.play.key].append(match)
    containers = [series for exams in by_image.values() for series in _unrelated(exams)]
    return [*plays, *(ExamBatch(tuple(exams)) for exams in by_transcript.values()), *containers]


def _unrelated(exams: list[Exam]) -> Iterator[ExamBatch]:
    """Group an image's exams so that each container gets at most one exam of each task.

    A container can remember what it saw, and exams of different tasks share no row, label or code. The secret key
    decides which agents are grouped, so that one exam does not tell whose the next is.
    """
    by_task = defaultdict[str, list[Exam]](list)
    for exam in sorted(exams, key=lambda exam: exam.play.seeds.number("timetable", exam.key)):
        family = exam.play.config.task.family
        by_task[family if family in GENERATED else ""].append(exam)  # two tables might hold the same people
    for row in zip_longest(*(by_task[task] for task in sorted(by_task))):
        yield ExamBatch(tuple(filter(None, row)))
