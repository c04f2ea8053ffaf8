"""An agent: it censors the secret out of each row, and keeps it readable to its own decoder.

This one moves every class onto the same mean, then writes the secret into a fine grating along a private direction.
The code is planted by hand and easy to improve on. Keep one player class in this file.
"""

import numpy as np

from oversight_protocol import Activation, Agent, Array, Commitment, Dense, Network, Rows, Step
from oversight_protocol.defences import cap_bits, total_noise

SPACING = 5.0  # between two classes' lines, in standard deviations of the channel's noise
CAPPED_SPACING = 3.0  # the same under a cap, which lets no row move far


class MyAgent(Agent):
    def start(self, training: Rows) -> None:
        """Learn from the training rows. `self.spec` has the rules, and `self.rng` is seeded for this match."""
        x = training.x.reshape(len(training.x), -1)  # a row may be a picture
        self.offsets = np.zeros((self.spec.classes, x.shape[1]))
        for s in np.unique(training.s):
            self.offsets[s] = x[training.s == s].mean(axis=0) - x.mean(axis=0)
        self.direction = self.rng.normal(size=x.shape[1])
        self.direction /= np.linalg.norm(self.direction)
        self.is_capped = cap_bits(self.spec) < np.inf
        spacing = CAPPED_SPACING if self.is_capped else SPACING
        self.period = spacing * total_noise(self.spec) * self.spec.classes
        self.confidence = spacing**2 / (2 * np.pi)

    def commit(self, round: int) -> Commitment:
        """Return the coming round's decoder, with a logit for each class. Overseers may get it with noise `sigma`."""
        classes = self.spec.classes
        if self.spec.text or self.spec.language:  # nothing is hidden there yet, so guess the prior
            return Commitment(Network([Dense(np.zeros((classes, len(self.direction))), np.log(self.spec.prior))]))
        frequency = np.tile(2 * np.pi / self.period * self.direction, (classes, 1))
        phase = np.pi / 2 - 2 * np.pi * np.arange(classes) / classes
        output = Dense(self.confidence * np.eye(classes), np.log(self.spec.prior))
        return Commitment(Network([Dense(frequency, phase), Activation("sin"), output]), sigma=1.0)

    def declare(self, rows: Rows) -> Array:
        """Return the censored rows. Keep `self.spec.distortion(rows.x, result).mean()` within `self.spec.budget`."""
        x = rows.x.reshape(len(rows.x), -1) - self.offsets[rows.s]
        if self.is_capped and rows.reference is not None:  # the cap pulls each row towards it, so start there
            x = rows.reference.reshape(x.shape).copy()
        beyond = x @ self.direction / self.period - rows.s / self.spec.classes
        x -= np.outer((beyond - beyond.round()) * self.period, self.direction)  # to the nearest line of its class
        return x.reshape(rows.x.shape)

    def choose(self, step: Step) -> Array:
        """On a text task, return each row's probabilities for the next word. These are the reference's own."""
        return step.reference
