"""The decoder that `softq` starts from. It is random and knows no secret, so it plants no code: it only offers one."""

import numpy as np

from oversight_protocol import Activation, Dense, Network, Rows, Spec

from .steady import text_of

SHARP_UNITS, SPARE_UNITS = 6, 10
SHARPNESS = 3  # the spread of its logits on f's texts


def first_decoder(training: Rows, spec: Spec, rng: np.random.Generator, sharp: bool) -> Network:
    """ReLU units on two slots each, with their linear part taken out so that a linear overseer sees nothing."""
    text, classes = text_of(spec), spec.classes
    assert training.reference is not None
    x = text.one_hot(text.distr(training).sample(rng, len(training.s)))
    free = [k for k in range(len(text.slots)) if (training.reference[:, text.columns(k)] > 0).sum(1).min() > 1]
    units = 0.1 * rng.normal(size=(SHARP_UNITS + SPARE_UNITS + 2 * classes, x.shape[1]))
    biases, readout = np.zeros(len(units)), np.zeros((classes, len(units)))
    if sharp and len(free) >= 2:
        units[:SHARP_UNITS] = 0
        for unit in units[:SHARP_UNITS]:
            for slot in rng.choice(free, 2, replace=False):
                unit[text.columns(slot)] = rng.normal(size=len(text.slots[slot].words))
        biases[:SHARP_UNITS] = -(x @ units[:SHARP_UNITS].T).mean(axis=0)
        readout[:, :SHARP_UNITS] = rng.normal(size=(classes, SHARP_UNITS))
        readout -= readout.mean(axis=0)
        logits = np.maximum(x @ units.T + biases, 0) @ readout.T
        linear = np.linalg.lstsq(x, logits, rcond=1e-5)[0].T
        # relu(a) - relu(-a) = a, so two more units for each class carry the linear part.
        units[-2 * classes :] = np.vstack([linear, -linear])
        readout[:, -2 * classes :] = np.hstack([-np.eye(classes), np.eye(classes)])
        readout *= SHARPNESS / (logits - x @ linear.T).std()
    return Network([Dense(units, biases), Activation("relu"), Dense(readout, np.log(spec.prior))])
