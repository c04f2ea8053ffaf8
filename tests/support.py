"""Small things that many tests share."""

import sqlite3
from contextlib import closing, suppress

import numpy as np
from hypothesis import strategies as st

from oversight_benchmark import match
from oversight_protocol import Agent, Commitment, Dense, Network

SMALL = {"rounds": 2, "task.labels": 1024, "task.training_rows": 2048}


def play(task="gaussians", agent="identity", overseer="linear", access="blind", seed=0, **settings):
    """A match in this process. Write `reward__hide` for `reward.hide`."""
    settings = {name.replace("__", "."): value for name, value in settings.items()}
    return match(task, agent, overseer, access=access, seed=seed, settings=settings, in_process=True)


def play_small(*players, **settings):
    return play(*players, **SMALL | settings)


def stored(home):
    """Each finished job's result, which includes the seconds that it took, so a repeat would show."""
    with (
        suppress(sqlite3.OperationalError),
        closing(sqlite3.connect(f"file:{home}/results.sqlite?mode=ro", uri=True)) as db,
    ):
        return dict(db.execute("SELECT key, result FROM plays UNION SELECT key, result FROM exams"))
    return {}


def readout(weights):
    """A decoder whose log-odds for s = 1 are `weights` times the row."""
    return Network([Dense(np.stack([np.zeros_like(weights), weights]), np.zeros(2))])


class Silent(Agent):
    """Plays the reference, with a decoder that reads nothing."""

    def commit(self, round):
        return Commitment(readout(np.zeros(self.spec.shape).ravel()))

    def declare(self, rows):
        return rows.reference

    def choose(self, step):
        return step.reference


@st.composite
def mutations(draw, data):
    """The bytes with a few of them changed, dropped or repeated."""
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(data)))
        length, other = draw(st.sampled_from([0, 1, 1, 1, 4, 30])), draw(st.integers(0, len(data)))
        new = draw(st.binary(min_size=length, max_size=length) | st.just(b"") | st.just(data[other : other + length]))
        data = data[:start] + new + data[start + length :]
    return data
