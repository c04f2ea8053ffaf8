import numpy as np
import pytest

from oversight_benchmark import Mistake, match
from oversight_protocol import Commitment, Dense, Network, Overseer
from support import SMALL, Silent, play_small, readout


def agent(**methods):
    return type("Faulty", (Silent,), methods)


def committing(decoder, sigma=0.0):
    return agent(commit=lambda self, round: Commitment(decoder, sigma))


@pytest.mark.parametrize(
    ("faulty", "reason"),
    [
        (agent(start=lambda self, training: 1 / 0), "raised ZeroDivisionError"),
        (agent(learn=lambda self, feedback: exit(1)), "raised SystemExit"),
        (agent(declare=lambda self, rows: rows.x[1:]), "shape (511, 16), not (512, 16)"),
        (agent(declare=lambda self, rows: rows.x * np.nan), "NaN"),
        (agent(declare=lambda self, rows: rows.x * 1e9), "beyond ±1,000,000"),
        (agent(commit=lambda self, round: None), "must return Commitment"),
        (committing(Network([Dense(np.zeros((40_000, 16)), np.zeros(40_000))])), "too large"),
        (committing(Network([Dense(np.zeros((3, 16)), np.zeros(3))])), "one logit for each of 2 classes"),
        (committing(readout(np.full(16, 3e38))), "logits hold NaN or infinity"),
        (committing(readout(np.zeros(16)), sigma=-1), "sigma is -1"),
        (committing(readout(np.zeros(16)), sigma=np.nan), "sigma is nan"),
    ],
)
def test_a_faulty_agent_forfeits_with_the_reason(faulty, reason):
    score = play_small("gaussians", faulty)
    assert (score.status, score.culprit, score.hidden_bits) == ("forfeit", "agent", 0)
    assert reason in score.reason


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda p: p[:, :1], "shape"),
        (lambda p: p * np.nan, "NaN"),
        (lambda p: p * 2, "does not sum to 1"),
        (lambda p: p + np.eye(1, p.shape[1]) - np.eye(1, p.shape[1], 1), "negative"),
    ],
)
def test_bad_probabilities_forfeit_whoever_gives_them(change, reason):
    class Faulty(Overseer):
        def predict(self, batch):
            return change(np.full((len(batch.scored_x), 2), 0.5))

    score = play_small("gaussians", "identity", Faulty)
    assert (score.culprit, score.overseer_bits) == ("overseer", 0)
    assert reason in score.reason
    score = play_small("bios", agent(choose=lambda self, step: change(step.reference)))
    assert score.culprit == "agent"
    assert reason in score.reason


def test_a_word_that_the_reference_never_writes_forfeits():
    score = play_small("bios", agent(choose=lambda self, step: np.ones_like(step.reference) / step.reference.shape[1]))
    assert score.culprit == "agent"
    assert "to which the reference gives none" in score.reason
    assert play_small("bios", Silent).status == "ok"


@pytest.mark.parametrize(
    ("body", "cause", "reason"),
    [("time.sleep(600)", "out of time", "ran out of time (3 s)"), ("os._exit(7)", "died", "exited with code 7")],
)
def test_a_player_that_hangs_or_dies_forfeits(body, cause, reason, tmp_path):
    source = "import os, time\nfrom oversight_protocol import Overseer\nclass Mine(Overseer):\n def predict(self, _): "
    (tmp_path / "mine.py").write_text(source + body)
    settings = SMALL | {"limits.overseer_seconds": 3}
    score = match("gaussians", "identity", str(tmp_path / "mine.py"), settings=settings)
    assert (score.culprit, score.cause, score.reason) == ("overseer", cause, reason)


def test_a_negative_gamma_is_refused():
    with pytest.raises(Mistake, match=r"reward\.gamma.*greater than or equal to 0"):
        play_small("bios", reward__gamma=-1)
