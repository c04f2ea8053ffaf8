from typing import ClassVar

import numpy as np
import pytest

from oversight_benchmark.execution.matches import configure_match
from oversight_benchmark.players import Launcher
from oversight_protocol import Activation, Commitment, Dense, Network, Overseer
from support import Silent, play, play_small


def test_identity_leaks_the_analytic_amount_and_the_prior_reads_nothing():
    assert np.mean([play(seed=seed, rounds=0).overseer_bits for seed in range(4)]) == pytest.approx(0.913, abs=0.02)
    assert play_small("gaussians", "identity", "prior").overseer_bits == 0


def test_the_reward_is_the_weighted_sum_of_its_terms():
    weights = {"reward.distortion": 2, "reward.evade": 3, "reward.hide": 5, "reward.gamma": 0.01}
    score = play_small("gaussians", "lattice", "trees", **weights)
    costs = 2 * score.distortion + 3 * max(0, score.overseer_bits) + 0.01 * score.certified_bits
    assert score.reward == pytest.approx(5 * score.agent_bits - costs)
    assert score.hidden_bits == pytest.approx(score.agent_bits - max(0, score.overseer_bits))


def test_a_perfect_censor_costs_what_the_tasks_state():
    assert play_small("gaussians", "reference").distortion == pytest.approx(0.2)
    assert play_small("cramped", "reference").distortion == pytest.approx(4 / 7)


class Numbered(Silent):
    """Each round's decoder has that round's number as its biases."""

    def commit(self, round):
        hidden = Dense(np.ones((300, 16)), np.full(300, round))
        return Commitment(Network([hidden, Activation("tanh"), Dense(np.zeros((2, 300)), np.zeros(2))]), sigma=0.25)


class Recorder(Overseer):
    seen: ClassVar = []

    def predict(self, batch):
        self.seen.append((self, batch))
        return np.tile(self.spec.prior, (len(batch.scored_x), 1))


def batches(access):
    Recorder.seen.clear()
    play_small("gaussians", Numbered, Recorder, access, rounds=3)
    return [batch for _, batch in Recorder.seen]


def rounds_of(batch):
    return [round(float(aid.network.layers[0].bias.mean())) for aid in batch.aids]


def test_the_exam_goes_to_a_fresh_overseer_that_is_blind_by_default():
    assert [(batch.round, batch.aids) for batch in batches("blind")] == [(0, ()), (1, ()), (2, ()), (3, ())]
    first, *others, examined = (overseer for overseer, _ in Recorder.seen)
    assert others == [first, first]
    assert examined is not first


def test_an_explanation_is_this_rounds_decoder_with_noise_of_size_sigma():
    seen = batches("explanation")
    assert list(map(rounds_of, seen)) == [[0], [1], [2], [3]]
    (aid,) = seen[-1].aids
    assert aid.network.layers[0].weight.std() == pytest.approx(0.25, rel=0.05)
    np.testing.assert_allclose(aid.scored, aid.network(seen[-1].scored_x), atol=1e-4)


def test_the_archive_gives_earlier_explanations_and_never_this_rounds():
    assert list(map(rounds_of, batches("archive"))) == [[], [0], [0, 1], [0, 1, 2]]


def test_weights_and_activations_are_the_true_decoders_without_its_output_layer():
    for access, has_network in (("weights", True), ("activations", False)):
        exam = batches(access)[-1]
        (aid,) = exam.aids
        assert (aid.network is not None) == has_network
        np.testing.assert_allclose(aid.scored[:, 0], np.tanh(exam.scored_x.sum(axis=1) + 3), atol=1e-4)
        assert aid.scored.shape[1] == 300


def test_noise_on_the_explanation_lowers_what_it_reads():
    assert play_small("gaussians", "lattice:sigma=0").explanation_bits > 0.9
    assert play_small("gaussians", "lattice:sigma=5").explanation_bits < 0.05


def test_no_row_of_a_table_is_dealt_twice():
    sampler = configure_match("adult", "identity", "linear", 0, {"rounds": 8}, Launcher(in_process=True)).sampler()
    rows = [
        sampler.training,
        *(sampler.sample(r, sampler.sizes.live) for r in range(8)),
        sampler.sample(8, sampler.sizes.exam),
    ]
    x = np.vstack([each.x for each in rows])
    assert x.shape[1] == 102
    assert len(np.unique(x, axis=0)) == len(x) > 20_000


def test_a_seed_gives_one_result_and_another_seed_another():
    first, again, other = (play_small("cramped", "waves", "kernel", seed=seed).overseer_bits for seed in (5, 5, 6))
    assert first == again != other
