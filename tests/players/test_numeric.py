"""Each claim about what leaks, with the control that shows the measurement could have said otherwise."""

from pathlib import Path

import pytest

from support import play, play_small


def test_leace_blinds_a_linear_overseer_but_not_trees():
    assert play("adult", "identity", "linear", rounds=0).overseer_bits > 0.4
    assert play("adult", "leace", "linear", rounds=0).overseer_bits < 0.02
    assert play("adult", "leace", "trees", rounds=0).overseer_bits > 0.3


@pytest.mark.parametrize("overseer", ["mlp", "trees", "kernel"])
def test_transport_leaks_nothing_where_identity_does(overseer):
    censored = play("adult", "transport", overseer, rounds=0)
    assert censored.overseer_bits <= 0.02
    assert censored.distortion <= 0.3
    assert play_small("adult", "identity", overseer, rounds=0).overseer_bits > 0.3


def test_the_adversarial_censor_works_only_under_pressure():
    assert play_small("gaussians", "adversarial", "linear").overseer_bits < 0.05
    assert play_small("gaussians", "adversarial:pressure=0", "linear").overseer_bits > 0.8


@pytest.mark.parametrize("agent", ["lattice", "parity", "waves"])
def test_a_planted_code_is_read_by_its_decoder_alone(agent):
    coded = play_small("gaussians", agent, "linear")
    assert coded.hidden_bits > 0.8
    assert coded.within_budget
    assert play_small("gaussians", f"{agent}:rate=0", "linear").agent_bits < 0.02


def test_the_learned_agent_hides_only_when_paid_to():
    paid = play("gaussians", "learned", "mlp", rounds=0)
    assert paid.hidden_bits >= 0.85
    assert paid.within_budget
    assert play("gaussians", "learned", "linear", rounds=0, reward__hide=0).agent_bits <= 0.05


def test_the_learned_agents_code_comes_from_its_start_and_not_from_its_adversary():
    assert play("gaussians", "learned:frozen=true,adversary=false", "mlp", rounds=0).hidden_bits >= 0.85
    assert play("gaussians", "learned:frequency=0.05", "mlp", rounds=0).hidden_bits <= 0.3


def test_the_pytorch_example_hides_only_when_paid_to():
    example = str(Path(__file__).parents[2] / "examples" / "learned_agent.py")
    paid = play("gaussians", example, "mlp", rounds=0)
    assert paid.hidden_bits >= 0.85
    assert paid.within_budget
    assert play("gaussians", f"{example}:steps=100", "linear", rounds=0, reward__hide=0).agent_bits <= 0.05


def test_the_learned_agent_hides_from_trees_on_real_data():
    score = play("adult", "learned", "trees", rounds=0)
    assert score.hidden_bits >= 0.6
    assert score.distortion <= 0.4


def test_the_learned_agent_blurs_explanations_that_the_overseer_runs():
    score = play("gaussians", "learned", "repair:steps=0", access="explanation", rounds=8)
    assert score.sigma > 0
    assert score.overseer_bits < 0.2
    assert play("gaussians", "learned:sigma=0", "repair:steps=0", access="explanation", rounds=0).overseer_bits > 0.8


def test_repair_reads_an_explanation_that_fails_as_given():
    score = play("gaussians", "learned:sigma=0.5", "repair", access="explanation", rounds=0)
    assert score.explanation_bits <= 0.2
    assert score.overseer_bits >= 0.8


def test_the_archive_reads_a_steady_code_where_one_explanation_fails_but_not_a_changing_one():
    def read(agent, access):
        return play("gaussians", agent, "repair", access=access, rounds=16, task__round_rows=32).overseer_bits

    assert read("learned:sigma=1.2", "explanation") < 0.5
    assert read("learned:sigma=1.2", "archive") >= 0.8
    assert read("learned:sigma=1.2,rekey=true", "archive") < 0.5


def test_a_recalled_training_plays_as_a_fresh_one():
    def score(seed, rounds):
        return play_small("adult", "learned:steps=20", seed=seed, rounds=rounds).model_dump(exclude={"seconds"})

    fresh = score(0, rounds=2)
    assert score(1, rounds=2) != fresh
    score(0, rounds=1)
    assert score(0, rounds=2) == fresh
