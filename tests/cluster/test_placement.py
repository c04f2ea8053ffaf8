"""The choice of workers and sources, without a cluster."""

import os
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from oversight_benchmark.execution import file_refs
from oversight_benchmark.execution.placement import CLIENT, JOBS_PER_WORKER, NEW_IMAGES, Needs, Placement
from oversight_benchmark.hosting.scheduler.queue import FairQueue, Workflow


def cluster(size):
    placement = Placement()
    placement.set_workers({str(number): number % 2 == 0 for number in range(size)})
    return placement


@given(st.lists(st.builds(Needs, st.booleans(), st.sampled_from([None, "a", "b"]))), st.randoms())
def test_every_job_runs_once_on_a_worker_that_can_run_it(jobs, dice):
    placement, waiting, running, ran = cluster(3), list(jobs), {}, []
    while waiting or running:
        if waiting and (not running or dice.random() < 0.7):
            placement.add(waiting.pop())
        else:
            ran.append(job := dice.choice(list(running)))
            placement.record(running[job], job.keys)
            placement.finish(job, running.pop(job))
        running |= dict(placement.assign())
        assert all(worker != "1" for job, worker in running.items() if job.docker)
        assert max(Counter(running.values()).values(), default=0) <= JOBS_PER_WORKER
    assert Counter(ran) == Counter(jobs)


def test_a_file_that_every_worker_wants_crosses_the_clients_link_once_and_then_doubles():
    placement, lacking, rounds = cluster(16), [str(number) for number in range(16)], []
    while lacking:
        sources = {worker: source for worker in lacking if (source := placement.take_source("image", worker))}
        for worker, source in sources.items():
            placement.record(worker, ["image"])
            placement.release_source(source)
            lacking.remove(worker)
        rounds.append(list(sources.values()))
    assert [len(sources) for sources in rounds] == [1, 1, 2, 4, 8]
    assert [sources.count(CLIENT) for sources in rounds] == [1, 0, 0, 0, 0]


def test_an_entry_waits_for_its_worker_only_once_it_has_its_share_of_them():
    def first(entrants):
        placement, queue = cluster(4), FairQueue()
        for number in range(entrants):
            workflow = Workflow(0)
            workflow.entrant = workflow.image = str(number)
            queue.add(workflow)
            placement.record("0" if number == 0 else "2", [workflow.image])
        placement.add(Needs(True, "0"))
        assert [worker for _, worker in placement.assign()] == ["0"]
        return next(queue.in_turn_near(4, placement.is_near)).entrant

    assert (first(entrants=2), first(entrants=4)) == ("0", "1")


def test_an_idle_worker_is_offered_the_longest_entry_and_none_that_must_wait_for_the_link():
    placement, queue = cluster(2), FairQueue()
    for name, matches in {"new": 900, "short": 10, "long": 100}.items():
        workflow = Workflow(0)
        workflow.entrant, workflow.image, workflow.matches_left = name, name, matches
        queue.add(workflow)
    placement.record("0", ["short", "long"])
    placement.add(Needs(True, "short"))
    assert [worker for _, worker in placement.assign()] == ["0"]

    def offered():
        return [workflow.entrant for workflow in queue.in_turn_near(2, placement.is_near)]

    assert offered() == ["new", "long", "short"]
    for number in range(NEW_IMAGES):
        placement.add(Needs(True, f"crossing {number}"))
    assert offered() == ["long", "short"]


def test_a_workers_cache_drops_the_files_that_it_used_longest_ago(tmp_path, monkeypatch):
    monkeypatch.setattr(file_refs, "CACHE_BYTES", 30)
    monkeypatch.setattr(file_refs, "KEPT_FILES", 1)
    cache = file_refs.FileCache()
    cache.folder = tmp_path
    for age, name in enumerate("abc"):
        cache.append(name, 0, bytes(10), is_last=True)
        os.utime(tmp_path / name, (age, age))
    cache.paths(file_refs.FileRef(tmp_path, "a"))
    cache.append("d", 0, bytes(10), is_last=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "c", "d"]
