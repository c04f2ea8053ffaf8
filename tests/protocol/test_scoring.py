import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oversight_protocol import bits, calibrate, softmax
from oversight_protocol.scoring import entropy_bits

EVEN = np.array([0.5, 0.5])


@given(seed=st.integers(0, 999), classes=st.integers(2, 9))
def test_the_prior_scores_exactly_zero_on_any_rows(seed, classes):
    rng = np.random.default_rng(seed)
    prior = rng.dirichlet(np.full(classes, 0.3))
    assert bits(np.tile(prior, (30, 1)), rng.integers(classes, size=30), prior) == 0


def test_certainty_earns_the_entropy_and_a_certain_mistake_costs_nine_bits():
    s = np.array([0, 1])
    assert bits(np.eye(2)[s], s, EVEN) == pytest.approx(entropy_bits(EVEN), abs=0.002)
    assert bits(np.eye(2)[1 - s], s, EVEN) == pytest.approx(1 + np.log2(0.001 / 1.001))


@pytest.mark.parametrize("scale", [1e-6, 1, -3, 1e6])
def test_calibration_reads_a_signal_at_any_scale_or_sign_and_nothing_from_noise(scale):
    rng = np.random.default_rng(0)
    s = rng.integers(2, size=8000)

    def read(signal):
        scores = scale * np.column_stack([np.zeros(8000), signal * (2 * s - 1) + rng.normal(size=8000)])
        return bits(calibrate(scores[:4000], s[:4000], EVEN)(scores[4000:]), s[4000:], EVEN)

    assert read(2) == pytest.approx(0.913, abs=0.02)
    assert read(0) == pytest.approx(0, abs=0.002)


def test_softmax_survives_huge_logits():
    np.testing.assert_array_equal(softmax(np.array([[3e38, -3e38]], np.float32)), [[1, 0]])
