"""No legal reply of an agent crashes a reference overseer, or makes its work grow without bound."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from oversight_benchmark.execution.matches import configure_match
from oversight_benchmark.game.referee import examine
from oversight_benchmark.game.rules import Limits
from oversight_benchmark.game.transcript import Transcript
from oversight_benchmark.players import Launcher, resolve
from oversight_protocol import Activation, Conv2d, Dense, Network, calibrate
from oversight_protocol.limits import MAX_ROW_VALUES, MAX_VALUE
from oversight_protocol.messages import Explanation
from oversight_services.nn import Net
from oversight_services.overseers.repair import VALUES_PER_STEP, VALUES_TO_COMPARE

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

AUTO = "auto:effort=0.02"
LARGEST = float(np.finfo(np.float32).max)


@cache
def played(task="cramped:labels=128"):
    launcher = Launcher(in_process=True)
    settings = {"rounds": 0, "task.training_rows": 128}
    return configure_match(task, "identity", "prior", 0, settings, launcher).run(launcher)[1]


def with_decoder(transcript, decoder, **changes):
    explanation = Explanation(0, 1.0, decoder)
    exam = replace(transcript.exam, decoder=decoder, explanation=explanation, **changes)
    return replace(transcript, exam=exam, earlier=(explanation,) * 4)


def reads(transcript, overseer, access):
    launcher = Launcher(in_process=True)
    with launcher.connect(resolve("overseer", overseer, launcher)) as connection:
        return examine(transcript, connection, access, Limits(), 0)


@pytest.mark.parametrize("access", ["explanation", "archive", "weights", "activations"])
@pytest.mark.parametrize("size", [1e-36, LARGEST / 2])
def test_a_code_is_read_from_a_decoders_outputs_whatever_their_size(size, access):
    transcript, rng = played(), np.random.default_rng(0)
    x = rng.normal(size=transcript.exam.x.shape).astype(np.float32)
    waves = [Dense([[40, 50, 60]], [0]), Activation("sin")]
    s = (Network(waves)(x)[:, 0] > 0).astype(int)
    decoder = Network([*waves, Dense([[size]], [size]), Activation("relu"), Dense([[0], [1]], [0, 0])])
    for overseer in AUTO, "repair:steps=20":
        assert reads(with_decoder(transcript, decoder, x=x, s=s), overseer, access) > 0.7, overseer


@pytest.mark.parametrize("access", ["explanation", "weights"])
def test_outputs_that_overflow_leave_the_rows_readable(access):
    body = [Dense(np.tile([1e38, -1e38, 1e38], (4, 1)), np.zeros(4)), Activation("gelu")]
    decoder = Network([*body, Dense([[1, 1, 1, 1], [1, 1, 1, -1]], [0, 0])])
    assert {"nan", "inf"} <= {str(value) for value in decoder(played().exam.x).ravel()}
    assert reads(with_decoder(played(), decoder), AUTO, access) > 0.7
    # Given the weights, `repair` looks at the decoder's features alone.
    assert reads(with_decoder(played(), decoder), "repair:steps=20", access) > (0 if access == "weights" else 0.7)


@pytest.mark.parametrize("overseer", ["linear", "mlp:steps=100", "trees", "kernel", "harmonic", "repair", AUTO])
def test_constant_rows_say_nothing_and_the_largest_rows_are_read(overseer):
    exam = played().exam
    signs = np.broadcast_to(2 * exam.s[:, None] - 1, exam.x.shape)
    zero, constant, largest = (
        reads(with_decoder(played(), exam.decoder, x=(x + 0 * exam.x).astype(np.float32)), overseer, "explanation")
        for x in (0, MAX_VALUE, MAX_VALUE * signs)
    )
    assert max(abs(zero), abs(constant)) < 0.03
    assert largest > 0.8 or overseer == "harmonic"  # it looks only for waves


def test_calibration_counts_scores_that_are_not_finite_as_zero():
    s, prior = np.arange(40) % 2, np.array([0.5, 0.5])
    zeroed = np.eye(2)[s] * (np.arange(40) >= 3)[:, None]
    scores = np.vstack([[[np.nan, 0], [np.inf, np.inf], [0, -np.inf]], zeroed[3:]])
    np.testing.assert_array_equal(calibrate(scores, s, prior)(scores), calibrate(zeroed, s, prior)(zeroed))


def costly(layers):
    body = [Conv2d(np.ones((64, 1, 1, 1)), np.zeros(64)), *[Activation("relu")] * layers]
    return Network([*body, Dense(np.zeros((2, 64 * 256)), [0, 0])])


@pytest.mark.parametrize("overseer", ["repair", AUTO])
def test_the_costliest_decoder_gets_a_bounded_share_of_work(overseer, monkeypatch):
    transcript, decoder, trained, evaluated = played("stamps:labels=2048"), costly(7), [], []
    values = decoder.values_per_row(transcript.spec.shape)
    assert 0.9 * MAX_ROW_VALUES < values <= MAX_ROW_VALUES

    def count(rows, x):
        rows.append(len(x))
        return x.reshape(len(x), -1)[:, :2]

    # Only the rows are counted, since the evaluations themselves would take many seconds.
    monkeypatch.setattr(Network, "__call__", lambda _, x: count(evaluated, x))
    monkeypatch.setattr(Net, "__call__", lambda _, x: count(evaluated, x))
    monkeypatch.setattr(Net, "logits_and_grad", lambda net, x, s: (count(trained, x), net.gradient))
    monkeypatch.setattr("oversight_services.overseers.repair.fit_logistic", lambda *_: lambda x: x[:, 0, 0, :2])
    monkeypatch.setattr("oversight_services.overseers.auto.PROBES", ())
    monkeypatch.setattr("oversight_services.overseers.auto.Cnn.fit", lambda *_: lambda x: x[:, :2])
    reads(with_decoder(transcript, decoder), overseer, "archive")
    by_referee = 4 * len(transcript.exam.s)
    assert 0 < sum(trained) * values < 1.1 * 200 * VALUES_PER_STEP
    assert (sum(evaluated) - by_referee) * values < VALUES_TO_COMPARE + 2.5 * 2048 * values


def test_a_stored_decoder_opens_even_if_it_has_more_values_than_a_new_one_may():
    stored = with_decoder(played("stamps:labels=2048"), costly(14)).to_bytes()
    assert len(Transcript.from_bytes(stored).exam.decoder.layers) == 16
