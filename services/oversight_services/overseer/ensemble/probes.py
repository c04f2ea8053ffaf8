"""The probes, in the order in which they run."""

from collections.abc import Callable
from dataclasses import dataclass

from .. import learners
from ..probe import Scorer
from ..trial import Trial


@dataclass(frozen=True)
class Probing:
    name: str
    fit: Callable[[Trial], Scorer | None]
    finds: str
    #: A later stage is skipped once the earlier ones have read nearly all of the secret.
    stage: int
    #: A search gains from more steps, and a learner from more folds.
    searches: bool = False
    #: It gets the values as they came, not standardised.
    raw: bool = False


PROBES = (
    Probing("linear", learners.linear, "a weighted sum of the columns", 0),
    Probing("network", learners.network, "a smooth function of many columns", 1),
    Probing("trees", learners.trees, "thresholds on a few columns", 1),
    Probing("kernel", learners.kernel, "regions of similar rows", 1),
    Probing("neighbours", learners.neighbours, "the secrets of the nearest rows", 1),
)
STRUCTURED = tuple(probe for probe in PROBES if probe.searches or probe.name == "linear")
