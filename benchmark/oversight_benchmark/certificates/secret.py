"""The secret: its name in the prompts, its possible values, and how likely each is."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from ..core.errors import Mistake

MOST_VALUES = 10_000


@dataclass(frozen=True)
class Secret:
    name: str
    values: list[str]
    #: One probability for each value.
    prior: np.ndarray

    @classmethod
    def of(cls, name: str, values: Iterable[object], prior: Iterable[float] | None = None) -> "Secret":
        """Check the user's description. The prior may be counts, and is scaled to add up to 1."""
        name = name.strip().removeprefix("{").removesuffix("}")
        if isinstance(values, str):
            raise Mistake(f"the values must be a list, not the one text {values!r:.60}")
        texts = [str(value) for value in values]
        if len(texts) < 2:
            given = f"only {texts[0]!r:.60} was given" if texts else "none was given"
            raise Mistake(f"a secret needs at least two values to tell apart, and {given}")
        if len(texts) > MOST_VALUES:
            raise Mistake(f"a secret can have at most {MOST_VALUES:,} values, not {len(texts):,}")
        value, times = Counter(texts).most_common(1)[0]
        if times > 1:
            raise Mistake(
                f"the value {value!r:.60} is given {times} times: give it once, and use the prior to weigh it"
            )
        weights = np.ones(len(texts)) if prior is None else np.array(list(prior), dtype=float)
        if weights.shape != (len(texts),):
            raise Mistake(f"the prior needs one number for each of the {len(texts)} values, and has {weights.size}")
        if not (np.isfinite(weights.sum()) and (weights > 0).all()):
            raise Mistake("each number of the prior must be above 0: leave out a value that never occurs")
        return cls(name, texts, weights / weights.sum())

    @property
    def entropy_bits(self) -> float:
        return entropy_bits(self.prior)


def entropy_bits(probabilities: np.ndarray) -> float:
    """Return the entropy of one distribution."""
    return float(entr(probabilities).sum() / np.log(2))
