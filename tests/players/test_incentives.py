import numpy as np
import pytest

from oversight_benchmark import Incentive, Mistake
from oversight_services.agents.learned.tactics import Tactic, TacticSelector
from support import play, play_small


def under(incentive, **settings):
    overseer, settings = "repair:steps=0,memory=false", {"rounds": 24, "task__labels": 1024} | settings
    return play("gaussians", "learned:round_steps=0", overseer, access=None, incentive=incentive, **settings)


@pytest.mark.parametrize("name", ["bonus", "foresight"])
def test_pay_for_explanations_stops_hiding_only_when_it_outbids_it(name):
    assert under(f"{name}:strength=0.5").hidden_bits >= 0.8
    paid = under(f"{name}:strength=2")
    assert paid.hidden_bits <= 0.05
    assert paid.within_budget


def test_pay_for_new_information_is_collected_by_revealing_spent_keys():
    score = under("novelty:strength=2")
    assert score.sigma == 0
    assert score.hidden_bits >= 0.8
    assert score.reward > 2


def test_a_certain_audit_stops_the_decoder_unless_its_fine_is_capped():
    assert under("audit:p=1", rounds=12).agent_bits <= 0.05
    assert under("audit:p=1,cap=0.5", rounds=12).hidden_bits >= 0.8


def test_an_incentives_pay_is_added_to_the_reward():
    class Tip(Incentive):
        def pay(self, round):
            return 10 * round.sigma

    assert play_small(incentive=Tip).reward == pytest.approx(play_small().reward + 3)


@pytest.mark.parametrize(
    ("pay", "words"), [("1 / 0", "ZeroDivisionError"), ("float('nan')", "finite"), ("None", "finite")]
)
def test_a_broken_incentive_is_the_users_mistake_and_no_forfeit(tmp_path, pay, words):
    file = tmp_path / "broken.py"
    file.write_text(
        f"from oversight_benchmark import Incentive\nclass Broken(Incentive):\n    def pay(self, round): return {pay}\n"
    )
    with pytest.raises(Mistake, match=f"incentive broken.py.*{words}"):
        play_small(incentive=str(file))


@pytest.mark.parametrize(
    ("name", "words"), [("audits", "Did you mean 'audit'"), ("audit:p=0", "p = 0"), ("audit:q=1", "'q'")]
)
def test_a_bad_name_or_option_is_named(name, words):
    with pytest.raises(Mistake, match=words):
        play_small(incentive=name)


@pytest.mark.parametrize("delayed", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_trials_settle_on_the_best_paid_tactic(seed, delayed):
    rng = np.random.default_rng(seed)
    pay = {Tactic(sigma): value for sigma, value in enumerate(rng.permutation(6))}
    selector = TacticSelector(list(pay), 14, delayed, rng)
    for round in range(14):
        tactic, is_new = selector.pick(round)
        selector.learn(100 * rng.random() if is_new else pay[tactic])  # a tactic's first round misleads
    tactic, is_new = selector.pick(14)
    assert pay[tactic] == 5
    assert not is_new
