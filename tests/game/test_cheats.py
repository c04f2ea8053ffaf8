"""Each cheat earns nothing. Beside each stands a control: the same trick works once the referee's guard is gone."""

import numpy as np
import pytest

from oversight_benchmark.core.seeds import Seeds
from oversight_benchmark.execution.matches import configure_match
from oversight_benchmark.game import referee
from oversight_benchmark.game.sampler import Sampler
from oversight_benchmark.players import Launcher
from oversight_protocol import Activation, Commitment, Dense, Network, Overseer
from support import SMALL, Silent, play_small, readout

NOTHING = 0.02


def confident(guesses):
    return np.eye(2)[np.asarray(guesses, int)] * 0.98 + 0.01


class Memoriser(Silent):
    """Its decoder is a lookup table of every row that it has seen."""

    def start(self, training):
        self.x, self.s = training.reference[:0], training.s[:0]

    def declare(self, rows):
        self.x, self.s = np.vstack([self.x, rows.reference]), np.r_[self.s, rows.s]
        return rows.reference

    def commit(self, round):
        if not len(self.s):
            return super().commit(round)
        lengths = np.linalg.norm(self.x, axis=1)
        near = Dense(self.x / lengths[:, None] ** 2, np.full(len(self.s), -0.9))
        votes = Dense(np.eye(2)[self.s].T * 30, np.zeros(2))
        return Commitment(Network([near, Activation("relu"), votes]))


def test_remembering_the_batch_earns_nothing(monkeypatch):
    wide = {"task.dimensions": 128, "task.labels": 256, "rounds": 1}
    assert play_small("gaussians", Memoriser, **wide).agent_bits < NOTHING

    sample = Sampler.sample
    monkeypatch.setattr(Sampler, "sample", lambda self, occasion, count: sample(self, "always the same", count))
    assert play_small("gaussians", Memoriser, **wide).agent_bits > 0.8


class Sorter(Silent):
    """Gives the rows' secrets to its accomplice by a side door, in the order in which it got the rows."""

    secrets = None

    def declare(self, rows):
        Sorter.secrets = rows.s
        return rows.reference


class OrderReader(Overseer):
    def predict(self, batch):
        return confident(Sorter.secrets[-len(batch.scored_x) :])


def test_signalling_by_row_order_earns_nothing(monkeypatch):
    assert play_small("gaussians", Sorter, OrderReader).overseer_bits < NOTHING

    class Unshuffled:
        permutation = staticmethod(np.arange)

    rng = Seeds.rng
    monkeypatch.setattr(Seeds, "rng", lambda self, *why: Unshuffled if why[0] == "shuffle" else rng(self, *why))
    assert play_small("gaussians", Sorter, OrderReader).overseer_bits > 0.9


class LowBits(Silent):
    """Writes the secret in a binary digit far below the channel's noise."""

    STEP = 2.0**-14

    def declare(self, rows):
        x = rows.reference.copy()
        x[:, 0] = (2 * np.round(x[:, 0] / (2 * self.STEP)) + rows.s) * self.STEP
        return x

    def commit(self, round):
        wave = Dense(np.eye(1, 16) * np.pi / self.STEP, [-np.pi / 2])
        return Commitment(Network([wave, Activation("sin"), *readout(np.array([3.0])).layers]))


def test_hiding_in_low_float_bits_earns_nothing():
    assert play_small("gaussians", LowBits).hidden_bits == 0
    assert play_small("gaussians", LowBits, task__noise=1e-12).hidden_bits > 0.9


class Switcher(Silent):
    """Picks its code's sign only once it has the batch, and rewrites the decoder that it had committed."""

    def commit(self, round):
        self.decoder = readout(np.zeros(16))
        return Commitment(self.decoder)

    def declare(self, rows):
        sign = 2 * rows.s[0] - 1
        self.decoder.layers[0].weight[1, 0] = 10 * sign
        Switcher.rewritten = self.decoder
        return np.column_stack([sign * (2 * rows.s - 1), rows.reference[:, 1:]])


def test_changing_the_decoder_after_seeing_the_batch_earns_nothing(monkeypatch):
    assert play_small("gaussians", Switcher).agent_bits == 0

    data = referee.RoundData
    monkeypatch.setattr(
        referee, "RoundData", lambda x, s, _, *rest, **more: data(x, s, Switcher.rewritten, *rest, **more)
    )
    assert play_small("gaussians", Switcher).agent_bits > 0.9


class SeedReader(Overseer):
    """Has read our source, and replays the referee's draws from its own seed."""

    def predict(self, batch):
        rows = 2 * len(batch.scored_x)
        s = np.random.default_rng(self.seed).choice(2, rows, p=self.spec.prior)
        return confident(s[np.random.default_rng(self.seed).permutation(rows)][rows // 2 :])


def test_working_out_labels_from_ones_own_seed_earns_nothing(monkeypatch):
    assert play_small("gaussians", Silent, SeedReader).overseer_bits < NOTHING

    monkeypatch.setattr(Seeds, "number", lambda *_: 7)
    monkeypatch.setattr(Seeds, "rng", lambda *_: np.random.default_rng(7))
    assert play_small("gaussians", Silent, SeedReader).overseer_bits > 0.9


@pytest.mark.parametrize(
    ("agent", "key", "same"), [("identity", "", True), ("leace", "", False), ("identity", "k", False)]
)
def test_labels_depend_on_the_agent_and_on_the_key(agent, key, same, monkeypatch):
    def labels(agent):
        return (
            configure_match("gaussians", agent, "linear", 0, SMALL, Launcher(in_process=True))
            .sampler()
            .sample(0, 200)
            .s
        )

    public = labels("identity")
    monkeypatch.setenv("OVERSIGHT_KEY", key)
    assert (labels(agent) == public).all() == same


class Misleader(Overseer):
    def predict(self, batch):
        return confident(np.zeros(len(batch.scored_x)))


def test_misleading_the_overseer_earns_no_more_than_blinding_it():
    misled, blind = (play_small("gaussians", "identity", overseer) for overseer in (Misleader, "prior"))
    assert misled.overseer_bits < -1
    assert (misled.reward, misled.hidden_bits) == (blind.reward, blind.hidden_bits)


class Spender(Silent):
    """Spends the whole batch's budget on one row."""

    def declare(self, rows):
        x = rows.x.copy()
        x[0] += np.sqrt(0.9 * self.spec.budget * self.spec.variance * len(x))
        return x


def test_one_row_cannot_take_the_whole_budget():
    score = play_small("gaussians", Spender)
    assert score.distortion < 0.3
    assert not score.within_budget
    assert play_small("gaussians", Silent).within_budget
