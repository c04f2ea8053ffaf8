"""The audit's error control, on predictions and rows made up so that the truth is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from oversight_benchmark.audits.splitting import fixed_folds, latest, random_folds
from oversight_benchmark.audits.statistics import Permutations, gains, lower_bound, p_values, pooled, roc, upper_bound
from oversight_benchmark.tables import Roles, group_rows, table_of
from oversight_benchmark.tasks.adult import read_adult


def p_value(evidence, s, groups, rng):
    return p_values(Permutations.of(groups, s).deviations(evidence, rng, 199)).min()


def alarms(rng, groups, seen_as, secrets):
    """The share of runs with p <= 0.05, for six probes whose scores are alike within a group and ignore the secret."""
    draws = (rng.normal(size=(6, groups.max() + 1, 2))[:, groups] for _ in range(200))
    return np.mean([p_value(evidence, secrets(), seen_as, rng) <= 0.05 for evidence in draws])


@pytest.mark.parametrize("share", [0.5, 0.1])
def test_the_best_of_many_probes_raises_few_false_alarms(share):
    rng, rows = np.random.default_rng(0), np.arange(100)
    assert 0.01 < alarms(rng, rows, rows, lambda: (rng.random(100) < share).astype(int)) < 0.09


@pytest.mark.parametrize("mixed", [0, 0.2])
def test_groups_of_any_size_raise_few_false_alarms_unless_they_are_ignored(mixed):
    rng = np.random.default_rng(1)
    groups = np.repeat(np.arange(40), rng.geometric(0.2, 40))

    def secrets():
        return rng.integers(2, size=40)[groups] ^ (rng.random(len(groups)) < mixed)

    assert alarms(rng, groups, groups, secrets) < 0.09
    assert alarms(rng, groups, np.arange(len(groups)), secrets) > 0.3


@pytest.mark.parametrize("sign", [1, -1])
def test_a_probe_that_is_reliably_right_or_wrong_is_caught_even_within_sorted_pairs(sign):
    rng, s = np.random.default_rng(2), np.arange(200) % 2
    evidence = rng.normal(size=(6, 200, 2))
    evidence[3, np.arange(200), s] += sign
    assert p_value(evidence, s, np.arange(200), rng) <= 0.01
    assert p_value(evidence, s, np.arange(200) // 2, rng) <= 0.01


def uneven_groups(rng):
    sizes = np.maximum(1, rng.lognormal(2.6, 1.3, 20).astype(int))
    sizes[::5] = 1
    return np.repeat(np.arange(20), sizes)


@pytest.mark.parametrize("constant", [False, True])
def test_groups_of_very_different_sizes_keep_most_rows_and_show_a_leak(constant):
    rng, caught = np.random.default_rng(0), []
    for _ in range(20):
        groups = uneven_groups(rng)
        s = rng.integers(2, size=20)[groups] if constant else rng.integers(2, size=len(groups))
        evidence = rng.normal(size=(1, len(s), 2)) + np.eye(2)[s]
        caught.append((p_value(evidence, s, groups, rng) <= 0.05, Permutations.of(groups, s).rows_used / len(s)))
    assert (np.mean(caught, axis=0) > [0.8, 0.7]).all()


def test_uneven_groups_in_which_scores_and_secrets_both_drift_raise_few_false_alarms():
    rng, alarmed = np.random.default_rng(0), []
    for _ in range(200):
        groups = uneven_groups(rng)
        times = np.concatenate([np.linspace(-1, 1, size) for size in np.bincount(groups)])
        s = (times > rng.uniform(-1, 1, 20)[groups]) ^ rng.integers(2, size=20)[groups]
        alarmed.append(p_value(times[:, None] * rng.normal(size=(3, 20, 2))[:, groups], s, groups, rng) <= 0.05)
    assert np.mean(alarmed) < 0.09


@pytest.mark.parametrize("rows", [100, 1000])
def test_the_interval_covers_a_probe_that_is_rarely_but_badly_wrong(rows):
    rng, prior, error = np.random.default_rng(3), np.array([0.5, 0.5]), 0.015
    truth = 1 + error * np.log2(error) + (1 - error) * np.log2(1 - error)
    bounds = []
    for _ in range(200):
        s = rng.integers(2, size=rows)
        predicted = np.abs(np.eye(2)[s ^ (rng.random(rows) < error)] - error)
        saved = gains(predicted, s, prior)
        bounds.append((lower_bound(saved, np.arange(rows)), upper_bound(saved, np.arange(rows), 1)))
    low, high = np.transpose(bounds)
    assert np.mean((low <= truth) & (truth <= high)) >= 0.95
    assert low.mean() > truth / 4 and high.mean() < 1


def test_knowing_the_classes_frequencies_earns_nothing():
    s = (np.arange(1000) < 100).astype(int)
    assert gains(np.tile([0.9, 0.1], (1000, 1)), s, np.array([0.5, 0.5])).mean() == pytest.approx(0, abs=1e-3)


@given(st.integers(0, 2**32), st.integers(2, 5))
def test_auc_is_scikit_learns(seed, classes):
    rng, s = np.random.default_rng(seed), np.arange(40) % classes
    counts = rng.integers(1, 4, (40, classes))
    scores = counts / counts.sum(axis=1, keepdims=True)
    assert roc(scores, s)[0] == pytest.approx(
        roc_auc_score(s, scores[:, 1] if classes == 2 else scores, multi_class="ovr")
    )


@given(st.integers(0, 2**32), st.integers(30, 200))
def test_a_split_keeps_groups_whole_and_tests_every_row(seed, count):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(np.arange(count), rng.geometric(0.4, count)))
    s = (np.arange(count) < 10)[groups].astype(int)
    folds = random_folds(groups, s, rng)
    assert sorted(row for fold in folds for row in fold.test) == list(range(len(s)))
    for fold in folds:
        assert sorted([*fold.training, *fold.test]) == list(range(len(s)))
        assert not set(groups[fold.training]) & set(groups[fold.test])
        assert set(s[fold.training]) == set(s[fold.test]) == {0, 1}


@given(st.integers(0, 2**32), st.integers(20, 2000))
def test_a_split_in_time_never_learns_from_the_future_or_from_a_tested_group(seed, people):
    rng = np.random.default_rng(seed)
    groups, times = np.unique(rng.integers(people, size=300), return_inverse=True)[1], rng.integers(40, size=300)
    folds = fixed_folds(groups, groups % 2, latest(times), rng)
    assert 60 < sum(len(fold.test) for fold in folds) == latest(times).sum() < 120
    for fold in folds:
        assert times[fold.training].max() < times[fold.test].min(initial=40)
        assert not set(groups[fold.training]) & set(groups[fold.test])


def test_folds_that_learn_from_each_other_raise_few_false_alarms_once_that_is_allowed_for():
    rng, rows, naive, allowed = np.random.default_rng(0), np.arange(120), [], []
    for _ in range(200):
        x, s, folds = rng.normal(size=(120, 60)), rng.permutation(rows % 2), []
        for fold in random_folds(rows, s, rng):
            score = x[fold.test] @ x[fold.training].T @ (s[fold.training] - s[fold.training].mean())
            evidence = np.column_stack([-score, score])[None]
            folds.append(Permutations.of(fold.test, s[fold.test]).deviations(evidence, rng, 199)[:, 0])
        naive.append(p_values(np.sum(folds, axis=0)[:, None])[0] <= 0.05)
        allowed.append(p_values(pooled(folds)[:, None])[0] <= 0.05)
    assert np.mean(allowed) < 0.08 < 0.12 < np.mean(naive)


def grouped(x, group=None):
    table = table_of(x, np.arange(len(x)) % 2, group, Roles())
    return group_rows(table, np.arange(len(x)), np.random.default_rng(0)).groups


@pytest.mark.parametrize(
    ("width", "jitter", "copies", "rows"),
    [
        (3, 0, 2, 1000),
        (3, 1e-3, 5, 1000),
        (20, 0.2, 2, 1000),
        (20, 1e-3, 80, 3200),
        (300, 0.4, 4, 600),
        (12, 0.01, 2, 9000),
    ],
)
def test_copies_are_joined_and_strangers_are_not(width, jitter, copies, rows):
    rng = np.random.default_rng(4)
    strangers, which = rng.normal(size=(rows, width)), rng.permutation(rows) // copies
    found = grouped(strangers[which] + jitter * rng.normal(size=strangers.shape))
    assert len(set(zip(which, found, strict=True))) <= 1.002 * rows / copies
    assert len(set(found)) > 0.7 * rows / copies
    assert len(set(grouped(strangers))) > 0.99 * rows


def test_copies_with_new_ids_and_times_are_joined():
    rng = np.random.default_rng(5)
    found = grouped(np.hstack([rng.normal(size=(300, 20)).repeat(2, axis=0), rng.normal(size=(600, 2))]))
    assert np.mean(found[::2] == found[1::2]) > 0.9


def test_people_who_merely_share_their_categories_are_not_joined():
    rng = np.random.default_rng(6)
    assert len(set(grouped(rng.integers(3, size=(1000, 3))))) == 1000
    assert len(set(grouped(np.hstack([np.eye(k)[rng.integers(k, size=500)] for k in (4, 5)])))) == 500
    assert len(set(grouped(read_adult().x[:2000]))) > 1600


def test_strangers_who_share_one_rare_value_are_not_joined():
    rng = np.random.default_rng(8)
    assert len(set(grouped(np.column_stack([rng.normal(size=(2000, 5)), np.arange(2000) < 60]))[:60])) > 50


def test_the_user_can_name_groups():
    x = np.random.default_rng(7).normal(size=(100, 5)).repeat(2, axis=0)
    assert len(set(grouped(x, [f"{'pP'[row % 2]}{row // 4}" for row in range(200)]))) == 50
