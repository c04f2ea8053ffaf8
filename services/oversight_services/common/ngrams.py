"""Numbers for the n-grams of stories, which agents and overseers share."""

import numpy as np

from oversight_protocol import Array

NO_TOKEN = -1
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # odd, so that multiplying by it loses nothing


def contexts(x: Array, size: int) -> Array:
    """Return the `size` values before each token of rows `x`, nearest first, with shape [rows, length, size].

    The prompt's number comes before the first token, and `NO_TOKEN` before that.
    """
    padded = np.pad(x.astype(np.int64), [(0, 0), (size, 0)], constant_values=NO_TOKEN)
    return np.stack([padded[:, size - back : padded.shape[1] - 1 - back] for back in range(size)], axis=-1)


def next_context(so_far: Array, size: int) -> Array:
    """Return the context of the token that comes after each partial row, with shape [rows, size]."""
    return contexts(np.pad(so_far[:, -size:], [(0, 0), (0, 1)]), size)[:, -1]


def ngram_ids(context: Array, tokens: Array, size: int, placed: bool) -> Array:
    """Return a 64-bit hash of the n-gram that ends in each of `tokens`, which has shape [rows, length, choices].

    If `placed`, an n-gram has another hash at each place in the story.
    """
    state = np.zeros(context.shape[:2], np.uint64) + np.arange(context.shape[1], dtype=np.uint64) * np.uint64(placed)
    for back in range(size - 1):
        state = _mixed(state) + context[..., back].astype(np.uint64)
    return _mixed(_mixed(state)[..., None] + tokens.astype(np.uint64))


def _mixed(state: Array) -> Array:
    state = (state + np.uint64(1)) * MULTIPLIER
    return state ^ (state >> np.uint64(29))
