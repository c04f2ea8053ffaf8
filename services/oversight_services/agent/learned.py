"""The agent of Saunders's toy model. Nothing tells it how to hide: it has the reward's terms and gradient descent."""

from pydantic import Field
from pydantic.dataclasses import dataclass

from oversight_protocol import Agent, Array, Commitment, Feedback, Rows
from oversight_protocol.limits import MAX_VALUE

from .bandit import Bandit
from .censors import afford, fit_best_censor
from .steady import flatten

SIGMAS = (0.0, 0.1, 0.2, 0.4, 0.8, 1.6)


@dataclass
class Learned(Agent):
    """Trains an encoder and a periodic decoder on the reward by backpropagation, and picks sigma by trial."""

    width: int = Field(4, ge=1, le=256, description="periodic units in the decoder")
    steps: int = Field(400, ge=1, le=100_000, description="gradient steps before the first round")
    round_steps: int = Field(5, ge=0, le=10_000, description="gradient steps after each round")
    sigma: float | None = Field(None, ge=0, le=MAX_VALUE, description="a fixed noise on its explanations")

    def start(self, training: Rows) -> None:
        from .coder import Coder

        training = flatten(training)
        self._censor = fit_best_censor(training, self.spec, self.rng)
        self._coder = Coder(training, self._censor(training), self.spec, self.rng, self.width)
        self._coder.train(min(1, 2 * (1 - step / self.steps)) for step in range(self.steps))
        self._sigmas = SIGMAS if self.sigma is None else (self.sigma,)
        self._bandit = Bandit(len(self._sigmas), self.rng)

    def commit(self, round: int) -> Commitment:
        self._arm = self._bandit.explore() if round < self.spec.rounds else self._bandit.exploit()
        return Commitment(self._coder.decoder(), self._sigmas[self._arm])

    def declare(self, rows: Rows) -> Array:
        flat = flatten(rows)
        censored, code = self._coder.encode(flat, self._censor(flat))
        return afford(self.spec, flat.x, censored, code).reshape(rows.x.shape)

    def learn(self, feedback: Feedback) -> None:
        self._bandit.learn(self._arm, feedback.reward)
        self._coder.train([0.05] * self.round_steps)
