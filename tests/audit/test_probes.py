"""Each probe reads the kind of code that it is for, and nothing once the secrets are shuffled."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import hadamard

from oversight_protocol import bits
from oversight_services.probes.data import Labelled
from oversight_services.probes.ensemble import PROBES, Schedule
from oversight_services.probes.searches.algebra import walsh_hadamard
from oversight_services.probes.searches.interactions import strongest_products
from oversight_services.probes.searches.residuals import top
from oversight_services.probes.whitening import Whitening
from support import play

ROWS = 2400


def stripes(t):
    return np.floor(t) % 2


def turned(u, rng):
    return u @ np.linalg.qr(rng.normal(size=(u.shape[1], u.shape[1])))[0]


def normal(width, rule, rotate=False):
    def code(rng):
        u = rng.normal(size=(ROWS, width))
        return turned(u, rng) if rotate else u, rule(u)

    return code


def exact_lattice(rng):
    u, s = rng.normal(size=(ROWS, 12)), rng.integers(2, size=ROWS)
    u[:, 0] = (np.round(4 * u[:, 0]) + s / 2) / 4
    return turned(u, rng), s


def mixed_sources(rng):
    u = rng.uniform(-1, 1, (ROWS, 6))
    return turned(u, rng), stripes(np.floor(4 * u[:, :2]).sum(axis=1))


def rounded(rng):
    x = rng.normal(size=(ROWS, 8)).round(5)
    return x, np.rint(x[:, 3] * 1e5) % 2


def noisy_parity_of_the_widest(rng):
    x = rng.normal(size=(ROWS, 200))
    x[:, 180:190] *= 3
    return x, (x[:, 180:188].prod(axis=1) > 0) ^ (rng.random(ROWS) < 0.03)


def whole(width, levels, rule):
    def code(rng):
        x = rng.integers(levels, size=(ROWS, width))
        return x.astype(float), rule(x, rng)

    return code


def one_hot_hash(rng):
    words = rng.integers(5, size=(ROWS, 8))
    return np.eye(5)[words].reshape(ROWS, -1), rng.integers(2, size=(5, 5, 5))[tuple(words[:, 2:5].T)]


CODES = [
    ("linear", normal(8, lambda u: u[:, 0] > 0, rotate=True)),
    ("network", normal(8, lambda u: u[:, 0] * u[:, 1] > 0, rotate=True)),
    ("trees", normal(8, lambda u: np.abs(u[:, 0]) > 0.7)),
    ("trees", normal(150, lambda u: (u[:, :12].reshape(-1, 4, 3) > 0).all(axis=2).any(axis=1))),
    ("kernel", normal(2, lambda u: u[:, 0] * u[:, 1] > 0)),
    ("neighbours", normal(2, lambda u: u[:, 0] * u[:, 1] > 0)),
    ("parity", normal(16, lambda u: u[:, 3:12].prod(axis=1) > 0)),
    ("parity", normal(200, lambda u: u[:, 17] * u[:, 150] > 0)),
    ("parity", normal(60, lambda u: u[:, ::4].prod(axis=1) > 0)),
    ("parity", noisy_parity_of_the_widest),
    ("digits", rounded),
    ("checksum", whole(12, 10, lambda x, rng: x @ rng.integers(5, size=12) % 5)),
    ("lookup", whole(5, 150, lambda x, rng: rng.integers(2, size=150)[x[:, 2]])),
    ("waves", normal(8, lambda u: stripes(300 * u[:, 5]))),
    ("waves", normal(8, lambda u: np.floor(3 * u[:, 1] - 4 * u[:, 2] + 2 * u[:, 7]) % 3)),
    ("products", normal(12, lambda u: u[:, :3].prod(axis=1) > 0, rotate=True)),
    ("slanted", normal(12, lambda u: stripes(u[:, 0]), rotate=True)),
    ("slanted", exact_lattice),
    ("curves", normal(6, lambda u: stripes(5 * np.hypot(u[:, 1], u[:, 4])))),
    ("cells", one_hot_hash),
    ("rotated", mixed_sources),
    ("directions", normal(80, lambda u: np.cos(1.6 * u[:, 0]) > 0, rotate=True)),
    ("directions", normal(24, lambda u: u[:, :3].prod(axis=1) > 0, rotate=True)),
    ("sparse", normal(120, lambda u: stripes(2 * u[:, 31] - 2 * u[:, 97]))),
    ("quadratic", normal(12, lambda u: np.square(u) @ np.repeat([1, -1], 6) > 0, rotate=True)),
]


def read_by(name, x, s):
    s, probes = np.asarray(s, int), [probe for probe in PROBES if probe.name == name]
    prior = np.bincount(s) / len(s)
    blend = Schedule(Labelled(x[:1800], s[:1800]), prior, 0).run(probes)
    return bits(blend.predict(x[1800:]), s[1800:], prior)


@pytest.mark.parametrize(("name", "code"), CODES, ids=[name for name, _ in CODES])
def test_a_probe_reads_its_code_and_not_shuffled_secrets(name, code):
    rng = np.random.default_rng(0)
    x, s = code(rng)
    assert read_by(name, x, s) > 0.6
    assert abs(read_by(name, x, rng.permutation(s))) < 0.03


def test_a_code_is_found_beneath_a_smooth_leak():
    rng = np.random.default_rng(1)
    x, s = rng.normal(size=(ROWS, 6)), rng.integers(2, size=ROWS)
    x[:, :3] *= 1 + s[:, None]
    x[:, 5] = (np.round(5 * (x[:, 4] + x[:, 5])) + s / 2) / 5 - x[:, 4]
    blend = Schedule(Labelled(x[:1800], s[:1800]), np.array([0.5, 0.5]), 0).run(PROBES)
    assert bits(blend.predict(x[1800:]), s[1800:], np.array([0.5, 0.5])) > 0.9


def test_the_probe_that_the_manual_adds_reads_its_code():
    page, names = (Path(__file__).parents[2] / "docs/probes.md").read_text(encoding="utf-8"), {}
    exec(page.split("```python")[1].split("```")[0], names)
    assert [member.probe.name for member in names["blend"].members if member.held_bits > 0.8] == ["spread"]


@given(st.integers(0, 2**32), st.integers(0, 8))
def test_the_fast_transform_equals_the_matrix(seed, size):
    values = np.random.default_rng(seed).normal(size=2**size)
    np.testing.assert_allclose(walsh_hadamard(values), hadamard(2**size) @ values, atol=1e-4)


@given(st.integers(0, 2**32), st.integers(2, 4), st.integers(4, 9), st.integers(1, 3))
def test_the_strongest_product_is_the_one_that_brute_force_finds(seed, size, count, contrasts):
    rng = np.random.default_rng(seed)
    signs, r = rng.choice([-1.0, 1.0], (60, count)), rng.normal(size=(60, contrasts))

    def power(columns):
        return np.square(signs[:, columns].prod(axis=1) @ r).sum()

    best = strongest_products(signs, r, size, work=1e9)[0][0]
    assert power(best) == pytest.approx(max(map(power, combinations(range(count), size))))


@given(st.integers(0, 2**32), st.integers(1, 2000), st.integers(1, 12))
def test_top_agrees_with_a_full_sort(seed, length, count):
    values = np.random.default_rng(seed).integers(300, size=length)
    np.testing.assert_array_equal(top(values, count), np.argsort(-values, kind="stable")[:count])


@pytest.mark.parametrize(("width", "most"), [(12, 12), (300, 20)])
def test_whitened_rows_have_uncorrelated_columns_of_variance_one(width, most):
    rng = np.random.default_rng(0)
    x = turned(rng.normal(size=(600, width)) / np.arange(1, width + 1), rng).astype(np.float32)
    np.testing.assert_allclose(np.cov(Whitening.fit(x, most, rng)(x).T, bias=True), np.eye(most), atol=1e-3)


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: np.zeros((200, 40)),
        lambda rng: rng.normal(size=(12, 300)),
        lambda rng: np.tile(rng.normal(size=(200, 2)), 20),
        lambda rng: rng.standard_cauchy((200, 40)) ** 9,
        lambda rng: np.eye(50)[rng.integers(50, size=200)],
    ],
    ids=["constant", "few rows", "repeated columns", "extreme values", "one-hot"],
)
def test_awkward_wide_rows_and_an_absent_class_still_give_probabilities(make):
    rng = np.random.default_rng(0)
    x = make(rng)
    s = 2 * (x[:, 0] > np.median(x[:, 0]))
    schedule = Schedule(Labelled(x, np.where(rng.random(len(s)) < 0.2, 2 - s, s)), np.full(3, 1 / 3), 0, 0.2)
    np.testing.assert_allclose(schedule.run(PROBES).predict(x).sum(axis=1), 1)


EXAM = {"rounds": 0, "task.labels": 1500, "task.training_rows": 2048}


@pytest.mark.parametrize(("task", "agent"), [("gaussians", "lattice:difficulty=3"), ("bios", "parity:difficulty=6")])
def test_the_ensemble_reads_planted_codes_that_the_stock_network_misses(task, agent):
    assert play(task, agent, "mlp", **EXAM).overseer_bits < 0.1
    assert play(task, agent, "spectral", **EXAM).overseer_bits > 0.8


def test_auto_repairs_an_explanation_of_a_code_that_it_cannot_find_blind():
    agent = "lattice:difficulty=16"
    assert abs(play("gaussians", agent, "auto:effort=0.2", **EXAM).overseer_bits) < 0.03
    assert play("gaussians", agent, "auto:effort=0.2", "explanation", **EXAM).overseer_bits > 0.8


def test_auto_gives_one_score_for_one_seed_on_pictures():
    first, second = (play("stamps", "identity", "auto:effort=0.2", **EXAM | {"task.labels": 400}) for _ in range(2))
    assert first.overseer_bits == second.overseer_bits > 0.3
