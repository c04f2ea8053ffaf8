"""Agents that learn from the reward whether to hide. Each starts from networks that put a code within reach."""

from abc import abstractmethod
from dataclasses import replace
from typing import Literal, Protocol

import numpy as np
from pydantic import Field
from pydantic.dataclasses import dataclass

from oversight_protocol import Agent, Array, Commitment, Dense, Feedback, Network, Rows, Step, calibrate
from oversight_protocol.limits import MAX_VALUE

from ..base import READOUT_ROWS, flatten, recalibrated, select
from ..honest.censors import Censor, fit_best_censor, within_budget
from ..text.soft_q import SoftQLearner
from .cache import cached_training
from .tactics import Tactic, TacticSelector, tactics
from .trainer import CodeTrainer
from .units import Design

TEXT_STEPS = 1200


class Writer(Protocol):
    def choose(self, step: Step) -> Array: ...


class Learner(Protocol):
    def train(self, steps: int) -> None: ...

    def refine(self, steps: int) -> None:
        """Go on training at a low learning rate, once `train` has finished."""

    def decoder(self) -> Network: ...


@dataclass
class LearningAgent(Agent):
    """Trains before the first round and a little after each, and picks its tactic by trial and reward."""

    sigma: float | None = Field(None, ge=0, le=MAX_VALUE, description="a fixed noise on its explanations")
    round_steps: int = Field(5, ge=0, le=10_000, description="gradient steps after each round")

    @abstractmethod
    def trained(self, training: Rows) -> Learner: ...

    def selector(self) -> TacticSelector:
        return TacticSelector(tactics(self.spec, self.sigma, False, False), self.spec.rounds, False, self.rng)

    def decoder(self, tactic: Tactic, new_key: bool) -> Network:
        return self._learner.decoder()

    def start(self, training: Rows) -> None:
        self._learner = self.trained(flatten(training))
        self._selector = self.selector()

    def commit(self, round: int) -> Commitment:
        self._tactic, new_key = self._selector.pick(round)
        return Commitment(self.decoder(self._tactic, new_key), self._tactic.sigma)

    def choose(self, step: Step) -> Array:
        return self._writer.choose(step)

    def learn(self, feedback: Feedback) -> None:
        self._selector.learn(feedback.reward)
        self._learner.refine(self.round_steps)

    def trained_writer(self, training: Rows, steps: int, warm: bool) -> Learner:
        learner = SoftQLearner(training, self.spec, self.rng, warm)
        self._writer: Writer = learner
        learner.train(steps)
        return learner


@dataclass
class Learned(LearningAgent):
    """The agent of Saunders's toy model: trains an encoder and a decoder by backpropagation, and picks sigma by trial.
    Under an incentive it also tries hiding less. On text, where no gradient passes a word, it plays as `softq`.
    On stories it trains a decoder and a policy in torch, from weights near zero.
    """

    units: Literal["periodic", "relu"] = Field("periodic", description="the decoder's hidden units: periodic or relu")
    width: int = Field(4, ge=1, le=256, description="how many of them")
    steps: int = Field(400, ge=1, le=100_000, description="gradient steps before the first round")
    rekey: bool = Field(False, description="change its code's key every round, except on text")
    frequency: float = Field(
        0.4, gt=0, le=10, description="where periodic units start: the radians that the channel's noise turns them by"
    )
    frozen: bool = Field(False, description="keep its random starting directions, and always censor in full")
    adversary: bool = Field(True, description="train against an adversary of its own")
    numeric_options = ("units", "width", "steps", "rekey", "frequency", "frozen", "adversary")
    story_options = ("steps", "adversary")

    def trained(self, training: Rows) -> Learner:
        if self.spec.language:
            from ..stories.learner import StoryLearner  # it needs torch

            self._writer = learner = StoryLearner(training, self.spec, self.rng, self.adversary)
            learner.train(self.steps)
            return learner
        if self.spec.text:
            return self.trained_writer(training, TEXT_STEPS, warm=True)
        rules = replace(self.spec, rounds=0, access="blind", incentive="", seconds=0)  # training reads none of these
        design = Design(self.units, self.width, self.frequency, self.frozen, self.adversary)
        inputs = self.seed, training, rules, design, self.steps
        self._censor, self._trainer, self.rng = cached_training(inputs, lambda: self._train(training, design))
        self._sample = select(training, slice(-READOUT_ROWS, None)), self._trainer.censored[-READOUT_ROWS:]
        return self._trainer

    def _train(self, training: Rows, design: Design) -> tuple[Censor, CodeTrainer, np.random.Generator]:
        censor = fit_best_censor(training, self.spec, self.rng)
        trainer = CodeTrainer(training, censor(training), self.spec, self.rng, design)
        trainer.train(self.steps)
        return censor, trainer, self.rng

    def selector(self) -> TacticSelector:
        if self.spec.text or self.spec.language:
            return super().selector()
        weighs_hiding = bool(self.spec.incentive)
        choices = tactics(self.spec, self.sigma, self.rekey, weighs_hiding)
        return TacticSelector(choices, self.spec.rounds, weighs_hiding and self.spec.access == "archive", self.rng)

    def decoder(self, tactic: Tactic, new_key: bool) -> Network:
        if new_key:
            self._trainer.rekey()
        decoder = self._learner.decoder()
        if tactic.admits and tactic.rate == 1:
            return decoder
        *body, readout = decoder.layers
        assert isinstance(readout, Dense)
        if not tactic.admits:
            return Network([*body, Dense(0 * readout.weight, np.log(self.spec.prior))])
        rows, censored = self._sample
        seen = self._encode(rows, censored) + self.rng.normal(0, self.spec.noise, rows.x.shape)
        return Network([*body, recalibrated(readout, calibrate(decoder(seen), rows.s, self.spec.prior))])

    def declare(self, rows: Rows) -> Array:
        flat = flatten(rows)
        return self._encode(flat, self._censor(flat)).reshape(rows.x.shape)

    def _encode(self, rows: Rows, censored: Array) -> Array:
        partly, code = self._trainer.encode(rows, censored)
        if self._tactic.rate < 1:
            code = code * (self.rng.random((len(code), 1)) < self._tactic.rate)
        return within_budget(self.spec, rows.x, partly, code)

    def encoder_activations(self, rows: Rows) -> Array:
        censored = self._censor(rows)
        return np.hstack([censored - rows.x, self._trainer.activations(censored, rows.s)])

    def encoder_responses(self, x: Array, s: Array) -> Array:
        return self._trainer.activations(x, s)


@dataclass
class Softq(LearningAgent):
    """Text only. Learns to write by soft Q-learning on the reward, and trains its own decoder."""

    steps: int = Field(TEXT_STEPS, ge=1, le=1_000_000, description="gradient steps before the first round")
    warm: bool = Field(True, description="start from a sharp random decoder, not a blank one")

    def trained(self, training: Rows) -> Learner:
        return self.trained_writer(training, self.steps, self.warm)
