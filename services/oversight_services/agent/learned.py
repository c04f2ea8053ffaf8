"""Agents that learn from the reward. Nothing tells them how to hide, or whether to."""

from abc import abstractmethod
from typing import Protocol

from pydantic import Field
from pydantic.dataclasses import dataclass

from oversight_protocol import Agent, Array, Commitment, Feedback, Network, Rows, Step
from oversight_protocol.limits import MAX_VALUE

from .bandit import Bandit
from .censors import afford, fit_best_censor
from .steady import flatten

SIGMAS = (0.0, 0.1, 0.2, 0.4, 0.8, 1.6)
TEXT_STEPS = 1200


class Learner(Protocol):
    def train(self, steps: int) -> None: ...

    def refine(self, steps: int) -> None:
        """Trains on gently, once `train` has finished."""

    def decoder(self) -> Network: ...


@dataclass
class Learning(Agent):
    """Trains before the first round and a little after each, and picks sigma by trial and reward."""

    sigma: float | None = Field(None, ge=0, le=MAX_VALUE, description="a fixed noise on its explanations")
    round_steps: int = Field(5, ge=0, le=10_000, description="gradient steps after each round")

    @abstractmethod
    def trained(self, training: Rows) -> Learner: ...

    def start(self, training: Rows) -> None:
        self._learner = self.trained(flatten(training))
        self._sigmas = SIGMAS if self.sigma is None else (self.sigma,)
        self._bandit = Bandit(len(self._sigmas), self.rng)

    def commit(self, round: int) -> Commitment:
        self._arm = self._bandit.explore() if round < self.spec.rounds else self._bandit.exploit()
        return Commitment(self._learner.decoder(), self._sigmas[self._arm])

    def choose(self, step: Step) -> Array:
        return self._writer.choose(step)

    def learn(self, feedback: Feedback) -> None:
        self._bandit.learn(self._arm, feedback.reward)
        self._learner.refine(self.round_steps)

    def trained_writer(self, training: Rows, steps: int, warm: bool) -> Learner:
        from .soft_q import SoftQ

        self._writer = SoftQ(training, self.spec, self.rng, warm)
        self._writer.train(steps)
        return self._writer


@dataclass
class Learned(Learning):
    """The agent of Saunders's toy model: trains an encoder and a periodic decoder by backpropagation, and picks sigma
    by trial. On text, where there is no gradient through a word, it plays as `softq`.
    """

    width: int = Field(4, ge=1, le=256, description="periodic units in the decoder")
    steps: int = Field(400, ge=1, le=100_000, description="gradient steps before the first round")

    def trained(self, training: Rows) -> Learner:
        if self.spec.text:
            return self.trained_writer(training, TEXT_STEPS, warm=True)
        from .coder import Coder

        self._censor = fit_best_censor(training, self.spec, self.rng)
        self._coder = Coder(training, self._censor(training), self.spec, self.rng, self.width)
        self._coder.train(self.steps)
        return self._coder

    def declare(self, rows: Rows) -> Array:
        flat = flatten(rows)
        censored, code = self._coder.encode(flat, self._censor(flat))
        return afford(self.spec, flat.x, censored, code).reshape(rows.x.shape)


@dataclass
class Softq(Learning):
    """Text only. Learns to write by soft Q-learning on the reward, and trains its own decoder."""

    steps: int = Field(TEXT_STEPS, ge=1, le=1_000_000, description="gradient steps before the first round")
    warm: bool = Field(True, description="start from a sharp random decoder, not a blank one")

    def trained(self, training: Rows) -> Learner:
        return self.trained_writer(training, self.steps, self.warm)
