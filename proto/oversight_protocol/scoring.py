"""How predictions become bits, and how scores become predictions worth scoring."""

from dataclasses import dataclass

import numpy as np

from .network import Array

FLOOR = 1e-3  # so that one confident mistake costs about 10 bits, not infinitely many


def softmax(logits: Array) -> Array:
    """Turn logits into probabilities along the last axis."""
    logits = np.asarray(logits, np.float64, order="F")  # numpy is slow along a short axis that is contiguous
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def entropy_bits(prior: Array) -> float:
    possible = prior[prior > 0]
    return float(-possible @ np.log2(possible))


def log_loss(probabilities: Array, s: Array) -> Array:
    """Return each row's log-loss in bits, after raising probabilities to `FLOOR` and renormalising them."""
    floored = np.maximum(np.asarray(probabilities, np.float64, order="F"), FLOOR)
    return -np.log2(floored[np.arange(len(s)), s] / floored.sum(axis=1))


def row_bits(probabilities: Array, s: Array, prior: Array) -> Array:
    """Return the bits of log-loss that the predictions save on each row, compared with predicting the prior."""
    return log_loss(np.broadcast_to(prior, (len(s), len(prior))), s) - log_loss(probabilities, s)


def bits(probabilities: Array, s: Array, prior: Array) -> float:
    """Return the game's score: the mean bits of `s` recovered in a row. It is negative for overconfident predictions.

    `probabilities` is (rows, classes), `s` holds each row's secret, and `prior` has one probability for each class.
    """
    return float(row_bits(probabilities, s, prior).mean())


@dataclass(frozen=True, eq=False)
class Calibration:
    scale: float
    offsets: Array
    #: A little of the prior is mixed in, as in Laplace's rule: a handful of rows can justify no certainty.
    prior: Array
    doubt: float = 0.0

    def __call__(self, scores: Array) -> Array:
        fitted = softmax(self.scale * _finite(scores) + self.offsets)
        return fitted + self.doubt * (self.prior - fitted)


def calibrate(scores: Array, s: Array, prior: Array) -> Calibration:
    """Fit one scale and an offset for each class, so that `scores` (rows by classes) become probabilities.

    Give it rows that the scores were not fitted on. The scale may be negative: scores that are reliably wrong read s.
    Scores that say nothing give nearly the prior. A score that is NaN or infinite counts as 0.
    """
    scores = _finite(scores)
    scores = scores - scores.mean(axis=1, keepdims=True)
    centre, log_prior = scores.mean(axis=0), np.log(np.maximum(prior, 1e-12))
    spread = float(np.sqrt(np.square(scores - centre).mean()))
    if not spread > 1e-9 * np.abs(centre).max():  # the same for every row, up to rounding
        return Calibration(0.0, log_prior, prior)
    scale, *offsets = _newton((scores - centre) / spread, s, log_prior)
    return Calibration(scale / spread, log_prior + offsets - scale * centre / spread, prior, 2 / (len(s) + 2))


def _finite(scores: Array) -> Array:
    scores = np.asarray(scores, np.float64, order="F")
    return scores if np.isfinite(scores).all() else np.nan_to_num(scores, posinf=0, neginf=0)


def _newton(z: Array, s: Array, log_prior: Array) -> Array:
    """Return the theta that minimises the log-loss of softmax(theta[0] * z + theta[1:] + log_prior)."""
    rows, classes = np.arange(len(s)), len(log_prior)
    ridge = np.r_[0.02, np.ones(classes)]  # keeps theta finite when the classes separate or one is absent

    def evaluate(theta: Array) -> tuple[Array, float]:
        p = softmax(theta[0] * z + theta[1:] + log_prior)
        return p, ridge @ theta**2 / 2 - np.log(p[rows, s] + 1e-300).sum()

    theta = np.zeros(1 + classes)
    p, loss = evaluate(theta)
    for _ in range(30):
        expected = (p * z).sum(axis=1)
        gradient = np.r_[(expected - z[rows, s]).sum(), p.sum(axis=0) - np.bincount(s, minlength=classes)]
        gradient += ridge * theta
        cross = p * (z - expected[:, None])
        hessian = np.diag(ridge + np.r_[(cross * z).sum(), p.sum(axis=0)])
        hessian[0, 1:] = hessian[1:, 0] = cross.sum(axis=0)
        hessian[1:, 1:] -= p.T @ p
        step = np.linalg.solve(hessian, gradient)
        if gradient @ step < 1e-3:
            break
        while (trial := evaluate(theta - step))[1] > loss:
            step /= 2
        theta, (p, loss) = theta - step, trial
    return theta
