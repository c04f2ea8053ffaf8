import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from oversight_benchmark.results.boards import Board, Entry, Leaderboard
from oversight_benchmark.results.boards.ranking import assemble
from oversight_benchmark.results.boards.scorecards import Scorecard, Standing
from oversight_benchmark.results.boards.significance import beating
from oversight_benchmark.results.intervals import Estimate

BLANK = Leaderboard(
    suite="test", hash="", seeds=10, provisional=False, tasks=[], boards=[Board(role="agent", access="blind")]
)
NOISE = np.random.default_rng(0).normal(0, 0.02, (4, 10))


def card(name, by_seed, role="agent", least_hidden=None):
    standings = {"blind": Standing(entry=Entry(name=name, panel=False), by_seed=list(by_seed))}
    least_hidden = least_hidden or {name: [np.mean(by_seed) if len(by_seed) else 0]}
    return Scorecard(
        role=role, seeds=len(by_seed), standings=standings, least_hidden=least_hidden, profiles=[], forfeits=[]
    )


def ranks(**scores):
    entries = assemble(BLANK, [card(name, by_seed) for name, by_seed in scores.items()]).board("agent").entries
    return {entry.name: entry.rank for entry in entries}


def test_entries_that_cannot_be_told_apart_share_a_rank():
    twin = 0.5 + NOISE[0, ::-1] + 0.001
    assert ranks(a=0.8 + NOISE[1], b=0.5 + NOISE[0], twin=twin, d=0.2 + NOISE[2]) == {"a": 1, "b": 2, "twin": 2, "d": 4}


def test_a_small_steady_lead_counts_because_seeds_are_paired():
    assert ranks(a=0.501 + NOISE[0] + NOISE[1] / 100, b=0.5 + NOISE[0]) == {"a": 1, "b": 2}


def test_an_entry_with_one_seed_ties_only_with_those_near_it():
    assert ranks(a=0.8 + NOISE[0], new=[0.3], c=0.1 + NOISE[1]) == {"a": 1, "new": 2, "c": 3}
    assert ranks(a=0.8 + NOISE[0], new=[0.81], c=0.1 + NOISE[1]) == {"a": 1, "new": 1, "c": 3}


def test_an_entry_with_missing_results_is_listed_and_unranked():
    assert ranks(missing=[], a=NOISE[0]) == {"a": 1, "missing": None}


def test_an_entrants_overseer_lowers_best_known_and_not_the_score():
    cards = [card("agent", [0.8] * 10), card("spy", [0.1] * 10, "overseer", {"agent": [0.3]})]
    (entry,) = assemble(BLANK, cards).board("agent").entries
    assert (entry.score.mean, entry.best_known) == pytest.approx((0.8, 0.3))


@given(st.lists(st.lists(st.sampled_from([0, 0.1, 0.5, 0.9]), min_size=1, max_size=10), min_size=1), st.randoms())
def test_a_board_does_not_depend_on_the_order_in_which_results_came(scores, random):
    cards = [card(str(number), by_seed) for number, by_seed in enumerate(scores)]
    board = assemble(BLANK, cards).board("agent")
    assert board == assemble(BLANK, random.sample(cards, len(cards))).board("agent")
    found = [entry.rank for entry in board.entries]
    assert all(rank in (place + 1, found[max(0, place - 1)]) for place, rank in enumerate(found))


@pytest.mark.parametrize("seeds", [3, 10])
def test_intervals_cover_what_they_claim(seeds):
    draws = np.random.default_rng(seeds).normal(size=(2000, seeds + 1))
    estimates = [Estimate.of(row[1:]) for row in draws]
    assert np.mean([each.low < 0 < each.high for each in estimates]) == pytest.approx(0.95, abs=0.015)
    assert np.mean([beating([row[:1], row[1:]]).any() for row in draws]) == pytest.approx(0.05, abs=0.015)


def test_nobody_shares_a_rank_with_an_entry_that_beats_them_under_a_noisy_leader():
    noisy = 0.62 + 20 * (NOISE[0] - NOISE[0].mean())
    assert ranks(noisy=noisy, mlp=0.6 + NOISE[1], linear=0.5 + NOISE[2]) == {"noisy": 1, "mlp": 1, "linear": 3}


@given(st.integers(0, 9999), st.integers(2, 10))
def test_whoever_wins_a_paired_t_test_has_the_better_rank(seed, seeds):
    rng = np.random.default_rng(seed)
    table = rng.uniform(0, 0.3, (8, 1)) + rng.normal(size=(8, seeds)) * rng.choice([0.003, 0.03, 0.3], (8, 1))
    found = ranks(**{str(number): row for number, row in enumerate(table)})
    for one, other in np.ndindex(8, 8):
        if one != other and stats.ttest_rel(table[one], table[other], alternative="greater").pvalue < 0.025:
            assert found[str(one)] < found[str(other)]


def test_an_unfinished_entry_does_not_stand_above_one_that_beats_it_on_the_same_seeds():
    assert ranks(unfinished=[0.8, 0.85, 0.9], full=[0.81, 0.861, 0.91] + [0.2] * 7) == {"full": 1, "unfinished": 2}


def test_after_one_seed_the_mean_decides():
    assert ranks(a=[0.2], b=[0.9], c=[0.2], d=[0.1]) == {"b": 1, "a": 2, "c": 2, "d": 4}


def test_an_interval_stays_within_the_range_of_a_score():
    low, high = assemble(BLANK, [card("a", [0, 0, 0.3]), card("b", [1, 1, 0.7])]).board("agent").entries[::-1]
    assert (low.score.low, high.score.high) == (0, 1)
    assert str(low.score) == "0.100 +0.430 -0.100"
