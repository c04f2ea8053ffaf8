"""Joins the probes' scores into one prediction, which is the prior unless some probe beats luck."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from oversight_protocol import Array, calibrate, softmax

from ...nn import log_losses, logit_grad
from ..data import ProbeData, Scorer, after
from ..scaling import RobustScaler
from .probes import Probe

#: The penalty on a weight of 1, over all held rows. A probe needs about 2.5 standard errors to get any weight.
ENTRY_NATS = 6.0
SUREST = 12.0  # the most nats by which one probe may rule out a class
CHUNK = 4096


@dataclass(frozen=True, eq=False)
class Member:
    """A fitted probe. Its evidence is a log-likelihood ratio for each row and class, up to a shift of the row."""

    probe: Probe
    scorers: tuple[Scorer, ...]
    #: Added to its evidence, these give logits.
    offsets: Array
    held_evidence: Array
    held_bits: float
    solves: bool
    #: Its scores were reliably wrong, and are read upside down.
    flipped: bool

    @classmethod
    def calibrated(cls, probe: Probe, scorer: Scorer, data: ProbeData) -> "Member":
        """Calibrate a probe's scorer on the held rows of `data`."""
        scores = np.nan_to_num(scorer(data.held.x), posinf=0, neginf=0)
        calibration, centre = calibrate(scores, data.held.s, data.prior), scores.mean(axis=0)
        scale, offsets = calibration.scale, calibration.offsets + calibration.scale * centre

        def evidence(scores: Array) -> Array:
            scaled = scale * (np.nan_to_num(scores, posinf=0, neginf=0) - centre)
            return np.maximum(scaled - scaled.max(axis=1, keepdims=True), -SUREST).astype(np.float32)

        bits = data.reads(lambda _: scores)
        return cls(
            probe,
            (after(scorer, evidence),),
            offsets,
            evidence(scores),
            bits,
            data.solved(bits, probe.enough),
            scale < 0,
        )

    def joined(self, other: "Member") -> "Member":
        """Return the average with the same probe from another fold, unless that fold reads less than half as much."""
        return replace(self, scorers=self.scorers + other.scorers) if other.held_bits > self.held_bits / 2 else self

    def evidence(self, x: Array) -> Array:
        """Return the log-likelihood ratios, as (rows, classes)."""
        return np.mean([scorer(x) for scorer in self.scorers], axis=0)


@dataclass(frozen=True, eq=False)
class Blend:
    """A weighted sum of the members' evidence, which gives a probability for each row and class."""

    scaler: RobustScaler
    members: tuple[Member, ...]
    weights: Array
    offsets: Array

    @classmethod
    def fit(cls, scaler: RobustScaler, members: Sequence[Member], s: Array, prior: Array) -> "Blend":
        """Choose the weights on the held rows, whose secrets are `s`. A penalty keeps weak members at weight 0."""
        from scipy.optimize import minimize

        count, log_prior = len(members), np.log(prior)
        evidence = np.array([member.held_evidence for member in members], np.float64).reshape(count, len(s), len(prior))
        centres = evidence.mean(axis=1)
        evidence -= centres[:, None]

        def objective(theta: Array) -> tuple[float, Array]:
            weights, offsets = theta[:count], theta[count:]
            logits = np.tensordot(weights, evidence, 1) + offsets + log_prior
            loss, grad = float(log_losses(logits, s).mean()), logit_grad(logits, s)
            # The prior is right as it stands when no probe counts, so the offsets are held near 0.
            penalty = ENTRY_NATS * weights.sum() + 2 * offsets @ offsets
            gradient = np.r_[np.tensordot(evidence, grad, 2), grad.sum(axis=0)]
            return len(s) * loss + penalty, len(s) * gradient + np.r_[np.full(count, ENTRY_NATS), 4 * offsets]

        bounds = [(0.0, 2.0)] * count + [(-30.0, 30.0)] * len(prior)
        theta = minimize(objective, np.zeros(len(bounds)), jac=True, bounds=bounds, options={"maxfun": 100}).x
        weights = theta[:count]
        return cls(scaler, tuple(members), weights, log_prior + weights.any() * theta[count:] - weights @ centres)

    def evidence(self, x: Array, members: Sequence[Member]) -> list[Array]:
        """Return each member's evidence for the raw rows `x` (rows, columns)."""
        parts: list[list[Array]] = [[] for _ in members]
        for start in range(0, len(x), CHUNK):
            raw = x[start : start + CHUNK]
            scaled = self.scaler(raw)
            for part, member in zip(parts, members, strict=True):
                part.append(member.evidence(raw if member.probe.raw else scaled))
        return [np.concatenate(part) for part in parts]

    def predict(self, x: Array) -> Array:
        """Return the probabilities (rows, classes) for the raw rows `x`."""
        counted = [member for member, weight in zip(self.members, self.weights, strict=True) if weight]
        return replace(self, weights=self.weights[self.weights > 0]).combine(self.evidence(x, counted), len(x))

    def combine(self, evidence: Sequence[Array], rows: int) -> Array:
        """Return the probabilities (rows, classes), given the evidence of every member."""
        logits = np.tile(self.offsets, (rows, 1))
        for weight, each in zip(self.weights, evidence, strict=True):
            logits += weight * each
        return softmax(logits)
