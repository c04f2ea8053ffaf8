from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oversight_benchmark.hosting.scheduler.queue import FairQueue, Workflow


def workflow(entrant, stage="later seeds", matches=0):
    made = Workflow(0)
    made.entrant, made.stage, made.matches_left = entrant, stage, matches
    return made


def queue_of(*workflows):
    queue = FairQueue()
    for each in workflows:
        queue.add(each)
    return queue


def serve(queue, turns, seconds):
    served = Counter()
    for _ in range(turns):
        first = queue.in_turn()[0]
        queue.charge(first, seconds[first.entrant])
        served[first.entrant] += seconds[first.entrant]
    return served


@given(st.lists(st.tuples(st.integers(1, 8), st.integers(1, 30)), min_size=2, max_size=6))
def test_entrants_get_equal_time_however_many_and_slow_their_entries(entrants):
    queue = queue_of(*(workflow(name) for name, (entries, _) in enumerate(entrants) for _ in range(entries)))
    seconds = [each for _, each in entrants]
    served = serve(queue, 200, seconds)
    assert len(served) == len(entrants)
    assert max(served.values()) - min(served.values()) <= max(seconds)


def test_a_newcomer_neither_waits_for_the_backlog_nor_claims_past_time():
    queue, seconds = queue_of(workflow("early"), workflow("early")), {"early": 1, "late": 1}
    serve(queue, 1000, seconds)
    queue.add(workflow("late"))
    assert serve(queue, 10, seconds) == {"early": 5, "late": 5}


def test_smoke_matches_go_first_and_challenges_last():
    workflows = [workflow(None, "challenge"), workflow("a"), workflow("a", "first seed"), workflow("a", "smoke match")]
    assert queue_of(*workflows).in_turn() == workflows[::-1]


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 30)), min_size=1, max_size=6))
def test_the_expected_wait_is_what_the_queue_then_does(entries):
    workflows = [workflow(entrant, matches=matches) for entrant, matches in entries]
    queue, clock, ended = queue_of(*workflows), 0, {}
    expected, seconds = queue.waits(workers=1), workflows[0].seconds_left / workflows[0].matches_left
    while waiting := queue.in_turn():
        queue.charge(waiting[0], seconds)
        waiting[0].matches_left -= 1
        waiting[0].done = not waiting[0].matches_left
        ended[waiting[0]] = clock = clock + seconds
    assert ended == pytest.approx(expected, abs=2 * seconds)
