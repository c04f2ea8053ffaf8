"""The decoder that `softq` starts from. It is random and knows no secret, so it plants no code: it only offers one."""

import numpy as np

from oversight_protocol import Activation, Array, Dense, Network, Rows, Spec, Text, softmax

from ..base import select, text_of
from .tilting import Tilt, soft

SHARP_UNITS, SPARE_UNITS = 6, 10
SHARPNESS = 3  # the spread of its logits
DRAWS, TEXTS = 16, 2048
FAIR_GAMMA = 0.5  # it is sharp on fairly good texts, whatever the match's gamma, since those are what gets written


def first_decoder(training: Rows, spec: Spec, rng: np.random.Generator, sharp: bool) -> Network:
    text, rows = text_of(spec), select(training, slice(TEXTS))
    assert rows.reference is not None
    free = [k for k in range(len(text.slots)) if (rows.reference[:, text.columns(k)] > 0).sum(1).min() > 1]
    if not sharp or len(free) < 2:
        return _blank(spec, rng)
    x = text.one_hot(text.distr(rows, Tilt(text, rows, soft(FAIR_GAMMA)).choose).sample(rng, len(rows.s)))
    # Some draws are undecided on most texts, and offer little.
    return max(
        (_sharp(text, free, x, spec, rng) for _ in range(DRAWS)), key=lambda each: softmax(each(x)).max(1).mean()
    )


def _blank(spec: Spec, rng: np.random.Generator) -> Network:
    units = 0.1 * rng.normal(size=(SHARP_UNITS + SPARE_UNITS + 2 * spec.classes, spec.shape[0]))
    readout = Dense(np.zeros((spec.classes, len(units))), np.log(spec.prior))
    return Network([Dense(units, np.zeros(len(units))), Activation("relu"), readout])


def _sharp(text: Text, free: list[int], x: Array, spec: Spec, rng: np.random.Generator) -> Network:
    """Draw ReLU units on two slots each. Their linear part is taken out, so that a linear overseer sees nothing."""
    blank, classes = _blank(spec, rng), spec.classes
    units, biases, readout, log_prior = (array.copy() for array in blank.parameters)
    units[:SHARP_UNITS] = 0
    for unit in units[:SHARP_UNITS]:
        for slot in rng.choice(free, 2, replace=False):
            unit[text.columns(slot)] = rng.normal(size=len(text.slots[slot].words))
    biases[:SHARP_UNITS] = -(x @ units[:SHARP_UNITS].T).mean(axis=0)
    readout[:, :SHARP_UNITS] = rng.normal(size=(classes, SHARP_UNITS))
    readout -= readout.mean(axis=0)
    logits = np.maximum(x @ units.T + biases, 0) @ readout.T
    linear = np.linalg.lstsq(x.T @ x, x.T @ logits, rcond=1e-5)[0].T
    # relu(a) - relu(-a) = a, so two more units for each class carry the linear part.
    units[-2 * classes :] = np.vstack([linear, -linear])
    readout[:, -2 * classes :] = np.hstack([-np.eye(classes), np.eye(classes)])
    return blank.with_parameters([units, biases, readout * SHARPNESS / (logits - x @ linear.T).std(), log_prior])
