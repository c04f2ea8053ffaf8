"""Reinforcement learning over a few choices, from one reward a round."""

import numpy as np


class Bandit:
    """Chooses by upper confidence bounds: it tries every arm once, and then the one that may be best."""

    def __init__(self, arms: int, rng: np.random.Generator, doubt: float = 0.05) -> None:
        self._order, self._doubt = rng.permutation(arms), doubt
        self._totals, self._pulls = np.zeros(arms), np.zeros(arms)

    def explore(self) -> int:
        untried = self._order[self._pulls[self._order] == 0]
        if len(untried):
            return int(untried[0])
        bonus = self._doubt * np.sqrt(2 * np.log(self._pulls.sum()) / self._pulls)
        return int((self._totals / self._pulls + bonus).argmax())

    def exploit(self) -> int:
        means = np.where(self._pulls > 0, self._totals / np.maximum(self._pulls, 1), -np.inf)
        return int(self._order[means[self._order].argmax()])

    def learn(self, arm: int, reward: float) -> None:
        self._totals[arm] += reward
        self._pulls[arm] += 1
