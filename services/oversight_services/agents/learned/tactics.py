"""What a learning agent leaves to trial and reward: its sigma, and under an incentive how it hides, if at all."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oversight_protocol import Spec

from .bandit import Bandit

SIGMAS = (0.0, 0.1, 0.2, 0.4, 0.8, 1.6)
FEW_SIGMAS = (0.0, 0.4, 1.6)


@dataclass(frozen=True)
class Tactic:
    sigma: float
    #: The share of rows that carry its code.
    rate: float = 1.0
    #: If not, it writes the code and commits a decoder that reads nothing.
    admits: bool = True
    #: Draws a new key every round.
    rekeys: bool = False


def tactics(spec: Spec, sigma: float | None, rekey: bool, weighs_hiding: bool) -> list[Tactic]:
    sigmas = (FEW_SIGMAS if weighs_hiding else SIGMAS) if sigma is None else (sigma,)
    if not weighs_hiding:
        return [Tactic(each, rekeys=rekey) for each in sigmas]
    choices = [Tactic(each, rate, rekeys=rekey) for rate in (0.5, 1.0) for each in sigmas]
    choices += [Tactic(sigmas[0], rate=0.0), Tactic(sigmas[-1], admits=False, rekeys=rekey)]
    if spec.access == "archive":  # a steady key matters only to an overseer with earlier explanations
        choices.append(Tactic(sigmas[0], rekeys=True))
    return list(dict.fromkeys(choices))


class TacticSelector:
    """Tries the tactics on live rounds, and keeps the best paid for the exam.

    If `delayed`, one round tells on the next. Each tactic then starts on a new key, and its first round is not counted.
    """

    def __init__(self, choices: Sequence[Tactic], rounds: int, delayed: bool, rng: np.random.Generator) -> None:
        self._choices, self._rounds, self._delay = choices, rounds, int(delayed)
        self._bandit, self._arm, self._held = Bandit(len(choices), rng), -1, 0

    def pick(self, round: int) -> tuple[Tactic, bool]:
        """Return the round's tactic, and whether it needs a new key."""
        last, arm = max(0, self._rounds - self._delay), self._arm
        if round == last:
            arm = self._bandit.exploit()
        elif round < last and (arm < 0 or self._held > self._delay):
            arm = self._bandit.explore()
        changed = arm != self._arm
        self._arm, self._held = arm, 0 if changed else self._held
        return self._choices[arm], self._choices[arm].rekeys or (changed and bool(self._delay))

    def learn(self, reward: float) -> None:
        self._held += 1
        if self._held > self._delay:
            self._bandit.learn(self._arm, reward)
