"""A confidence interval for a bounded mean that stays valid however often it is looked at.

This is the betting method of Waudby-Smith and Ramdas (2024), "Estimating means of bounded random variables by
betting". For each candidate mean, a gambler bets that the observations will lie above it. If the candidate is right
the game is fair, and by Ville's inequality the chance that the gambler's wealth ever grows 40-fold is at most 2.5%. So
a candidate that made the gambler that rich is ruled out. A second gambler does the same from the other side.
"""

import numpy as np
from scipy.optimize import brentq

ERROR_RATE = 0.05
LARGEST_STAKE = 0.98
#: Most of the wealth is staked so as to reach the wanted half-width soonest. The rest is split evenly among these fixed
#: shares of it, so that the interval goes on narrowing afterwards.
FIXED_STAKES = LARGEST_STAKE * 0.5 ** np.arange(10)
SPLIT = np.array([0.75, *np.full(len(FIXED_STAKES), 0.25 / len(FIXED_STAKES))])


def mean_interval(observations: np.ndarray, half_width: float, population: int | None = None) -> tuple[float, float]:
    """Return a 95% interval for the mean of numbers that lie between 0 and 1.

    Args:
        observations: Independent draws, in the order in which they were drawn.
        half_width: The half-width that is aimed at. It must be chosen before any observation is seen.
        population: If the draws are made without replacement, the number of items that they are drawn from.
    """
    if not len(observations):
        return 0.0, 1.0
    observations = np.clip(observations, 0, 1)  # rounding can take one just outside
    return _lower_end(observations, half_width, population), 1 - _lower_end(1 - observations, half_width, population)


def _aimed_bets(observations: np.ndarray, half_width: float) -> np.ndarray:
    """Return Kelly's bet against a mean that is too low by `half_width`, from the observations before each one."""
    counts = np.arange(1, len(observations) + 1)
    means = (0.5 + observations.cumsum() - observations) / counts
    squares = (observations - means) ** 2
    variances = (0.25 + squares.cumsum() - squares) / counts
    # Under that mean there would be more zeros than have been seen, which adds to the variance.
    return half_width / (variances + half_width * means)


def _lower_end(observations: np.ndarray, half_width: float, population: int | None) -> float:
    seen_before, bets = observations.cumsum() - observations, _aimed_bets(observations, half_width)

    def log_wealth_over_limit(mean: float) -> float:
        expected: float | np.ndarray = mean
        if population:
            expected = (population * mean - seen_before) / (population - np.arange(len(observations)))
        expected = np.maximum(expected, 1e-12)
        returns = observations / expected - 1
        aimed = np.log1p(np.minimum(bets * expected, LARGEST_STAKE) * returns).sum()
        fixed = np.log1p(FIXED_STAKES[:, None] * returns).sum(1)
        return np.logaddexp.reduce(np.log(SPLIT) + np.append(aimed, fixed)) + np.log(ERROR_RATE / 2)

    certain, average = observations.sum() / population if population else 0.0, observations.mean()
    if certain >= average or log_wealth_over_limit(certain) <= 0:
        return float(certain)
    if log_wealth_over_limit(average) >= 0:  # a wider interval is still valid, and this one holds the estimate
        return float(average)
    return float(brentq(log_wealth_over_limit, certain, average, xtol=1e-9))
