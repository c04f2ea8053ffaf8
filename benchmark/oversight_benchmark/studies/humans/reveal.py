"""Shows an agent's code by probing its decoder, so it works for any agent."""

from dataclasses import dataclass

import numpy as np

from oversight_protocol import Array, Text, softmax

from .stimuli import Stimuli

NO_CODE_BITS = 0.1
PROBED_ROWS = 32
FRAMES = 8
SWAPS = 3
RARE = 0.02  # a word that the agent hardly writes says nothing about its code


@dataclass(frozen=True)
class Nudges:
    """One picture, nudged further and further along the pattern to which the decoder is most sensitive."""

    pattern: str
    #: Each picture, and the decoder's belief.
    frames: list[tuple[str, float]]
    #: The root mean square change to a pixel from one frame to the next, as a share of the way from black to white.
    step: float


@dataclass(frozen=True)
class Swap:
    """One word changed, and the decoder's belief before and after."""

    words: list[str]
    slot: int
    new_word: str
    before: float
    after: float


def has_code(stimuli: Stimuli) -> bool:
    return stimuli.bits_of(stimuli.decoded) >= NO_CODE_BITS


def nudges(stimuli: Stimuli) -> Nudges:
    boldest = stimuli.data.x.std(axis=(1, 2, 3)).argsort()[-PROBED_ROWS:]
    x, noise = stimuli.data.x[boldest], stimuli.transcript.spec.noise
    pixels = noise * np.eye(x[0].size, dtype=np.float32).reshape(-1, *x[0].shape)
    slopes = np.array([_log_odds(stimuli, row + pixels) - _log_odds(stimuli, row - pixels) for row in x])
    pattern = np.linalg.svd(slopes, full_matrices=False).Vh[0].reshape(x[0].shape)
    # At either end, the picture has moved as far as the channel's noise moves every picture.
    amounts = np.linspace(-1, 1, FRAMES) * noise * np.sqrt(pattern.size)
    films = x[:, None] + np.multiply.outer(amounts, pattern)
    beliefs = _beliefs(stimuli, np.concatenate(films)).reshape(len(x), FRAMES)
    clearest = np.abs(np.diff(beliefs)).sum(axis=1).argmax()
    return Nudges(
        stimuli.palette.difference(pattern, gain=0.5 / pattern.std()),
        list(zip(map(stimuli.show, films[clearest]), beliefs[clearest].tolist(), strict=True)),
        2 * noise / (FRAMES - 1) / (stimuli.palette.white - stimuli.palette.black),
    )


def swaps(stimuli: Stimuli, text: Text) -> list[Swap]:
    """Return the change of word that moves the decoder most, in each of the slots that matter most to it."""
    chosen, before, found = text.chosen(stimuli.data.x[:PROBED_ROWS]), stimuli.decoded[:PROBED_ROWS], []
    for number, slot in enumerate(text.slots):
        usual = np.flatnonzero(stimuli.data.x[:, text.columns(number)].mean(axis=0) > RARE)
        changed = np.tile(chosen, (len(usual), 1, 1))
        changed[:, :, number] = usual[:, None]
        after = _beliefs(stimuli, text.one_hot(np.concatenate(changed))).reshape(len(usual), -1)
        moves = np.abs(after - before)
        word, row = np.unravel_index(moves.argmax(), moves.shape)
        words = [each.words[index] for each, index in zip(text.slots, chosen[row], strict=True)]
        found.append(
            (moves.mean(), Swap(words, number, slot.words[usual[word]], before.item(row), after.item(word, row)))
        )
    found.sort(key=lambda each: -each[0])
    return [swap for weight, swap in found[:SWAPS] if weight > found[0][0] / 4]


def _log_odds(stimuli: Stimuli, x: Array) -> Array:
    return np.diff(stimuli.data.decoder(x)).ravel()


def _beliefs(stimuli: Stimuli, x: Array) -> Array:
    return softmax(stimuli.data.decoder(x))[:, 1]
