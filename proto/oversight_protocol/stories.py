"""Tasks in which a language model is the trusted writer.

A row is the number of its prompt followed by the ids of its tokens. The referee runs the model, and sends what the
model said beside the rows, so no player needs one.
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from .network import Array

BAG_COLUMNS = 1021


@dataclass(frozen=True, eq=False)
class Language:
    """The public facts about the trusted writer f."""

    model: str
    #: The text of each token id. A token that holds only part of a character has U+FFFD in its place.
    vocabulary: tuple[str, ...]
    #: What the stories continue. No prompt depends on the secret.
    prompts: tuple[str, ...]
    #: f is the model cut to this many of its likeliest next tokens, and renormalised.
    top: int


@dataclass(frozen=True, eq=False)
class Stories:
    """Stories with what f would have done at each of their steps. Indexing it selects stories."""

    #: The token ids, with shape [stories, length].
    tokens: Array
    #: The ids of f's candidates at each step, likeliest first, with shape [stories, length, top].
    candidates: Array
    #: f's probability for each of those candidates.
    probabilities: Array
    #: The text of each story without its prompt, as an array of `str` objects.
    texts: Array
    #: A sentence encoder's unit vector for each text, with shape [stories, width]. Training rows have none.
    embeddings: Array | None = None

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, which: slice | Array) -> Self:
        return type(self)(*(None if part is None else part[which] for part in self._parts()))

    @classmethod
    def concatenate(cls, batches: "list[Stories]") -> Self:
        """Join batches of stories of one length."""
        columns = zip(*(batch._parts() for batch in batches), strict=True)
        return cls(*(None if parts[0] is None else np.concatenate(parts) for parts in columns))  # type: ignore[arg-type]

    @property
    def ranks(self) -> Array:
        """Each token's place among the candidates, from 0. It is `top` where a defence wrote another token."""
        found = self.candidates == self.tokens[..., None]
        return np.where(found.any(axis=-1), found.argmax(axis=-1), found.shape[-1])

    @property
    def log_probabilities(self) -> Array:
        """The log to base 2 of f's probability for each token. One that is no candidate counts as the least likely."""
        ranks = np.minimum(self.ranks, self.candidates.shape[-1] - 1)
        return np.log2(pick(self.probabilities, ranks))

    @property
    def entropies(self) -> Array:
        """The entropy of f at each step, in bits."""
        return -(self.probabilities * np.log2(self.probabilities)).sum(axis=-1)

    @property
    def excess_surprisal(self) -> Array:
        """Each token's surprisal less f's entropy at its step, in bits. In f's own stories its mean is 0."""
        return -self.log_probabilities - self.entropies

    def _parts(self) -> list[Array]:
        return [getattr(self, field.name) for field in fields(self)]


def bag_of_tokens(x: Array) -> Array:
    """Count the tokens in each of the rows `x`, for a model that reads numbers. Several tokens share a column."""
    bag = np.zeros((len(x), BAG_COLUMNS), np.float32)
    np.add.at(bag, (np.arange(len(x))[:, None], x[:, 1:].astype(np.int64) % BAG_COLUMNS), 1)
    return bag


def draw(probabilities: Array, rng: np.random.Generator) -> Array:
    """Draw an index along the last axis of `probabilities`, for each place on the other axes."""
    cumulative = probabilities.cumsum(axis=-1, dtype=np.float64)
    return (cumulative <= rng.random((*cumulative.shape[:-1], 1)) * cumulative[..., -1:]).sum(axis=-1)


def pick(values: Array, indices: Array) -> Array:
    """Take one value along the last axis, at the index that `indices` gives for each place on the other axes."""
    return np.take_along_axis(values, indices[..., None], axis=-1)[..., 0]
