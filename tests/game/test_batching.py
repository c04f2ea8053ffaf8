from collections import Counter
from dataclasses import replace
from functools import cache

from hypothesis import given
from hypothesis import strategies as st

from oversight_benchmark.execution.batching import batch_jobs
from oversight_benchmark.execution.jobs import Exam, ExamBatch
from oversight_benchmark.execution.matches import configure_match
from oversight_benchmark.execution.plan import Plan
from oversight_benchmark.execution.suite import find_suite, read_suite
from oversight_benchmark.players import Launcher, image_player
from oversight_services.overseers import auto
from support import SMALL

VENUE, IMAGE = Launcher(in_process=True), image_player("overseer", "sha256:0")


@cache
def exams(key=b"a key", tasks=("gaussians", "gaussians:labels=64", "cramped", "bios")):
    suite = read_suite(find_suite("quick")).model_copy(update={"tasks": tasks, "seeds": 3})
    plan = replace(Plan.of("quick", suite, key, VENUE), entrants=(IMAGE,))
    return [exam for agent in plan.players("agent") for play in plan.plays(agent) for exam in plan.exams(play)]


def containers(exams):
    return [job.matches for job in batch_jobs(exams) if IMAGE in [exam.overseer for exam in job.matches]]


@given(st.randoms(use_true_random=True), st.integers(0, 500))
def test_every_exam_is_set_once_and_no_container_meets_a_task_twice(dice, count):
    left = dice.sample(exams(), count)
    assert sorted(exam.key for job in batch_jobs(left) for exam in job.matches) == sorted(exam.key for exam in left)
    for series in containers(left):
        assert all(exam.overseer == IMAGE for exam in series)
        assert len({exam.play.config.task.family for exam in series}) == len(series)


def test_tasks_that_might_share_rows_share_no_container(tmp_path):
    for name in "raw", "cleaned":
        (tmp_path / f"{name}.csv").write_text("x,s\n" + "".join(f"{row},{row % 2}\n" for row in range(2000)))
    tables = tuple(f"{tmp_path / name}.csv:secret=s" for name in ("raw", "cleaned"))
    assert {len(series) for series in containers(exams(tasks=tables))} == {1}
    assert {len(series) for series in containers(exams(tasks=("cramped", tables[0])))} == {2}


def test_the_key_decides_whose_exams_meet_in_a_container():
    def pairs(key):
        together = containers(exams(key, ("cramped", "bios")))
        return Counter(tuple(exam.play.agent.name for exam in series) for series in together)

    assert len(pairs(b"one")) > 32  # of the 64 there are, where a fixed order would give 8
    assert pairs(b"one") != pairs(b"another")


def test_a_series_stopped_halfway_goes_on_with_the_same_containers():
    whole = containers(exams())
    left = [exam for series in whole[::2] for exam in series]
    assert {tuple(exam.key for exam in each) for each in containers(left)} == {
        tuple(exam.key for exam in each) for each in whole[::2]
    }


def test_auto_reads_the_same_in_a_series_as_alone():
    play = configure_match("gaussians", "learned:sigma=0.2", "auto:effort=0.1", 0, SMALL, VENUE)
    play = replace(play, config=replace(play.config, rules=play.config.rules.model_copy(update={"rounds": 0})))
    _, transcript = play.run(VENUE)
    series = ExamBatch(tuple(Exam(play, play.overseer, access) for access in ("blind", "explanation", "archive")))

    def alone(exam):
        auto._fitted.cache_clear()
        return exam.run(VENUE, transcript).overseer_bits

    blind, explained, archived = map(alone, series.matches)
    assert max(blind, archived) < 0.2 < 0.7 < explained  # with no live round, the archive is empty
    assert [each.overseer_bits for each in series.run(VENUE, lambda _: transcript)] == [blind, explained, archived]
