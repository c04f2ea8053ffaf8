"""The probes, in the order in which they run."""

from collections.abc import Callable
from dataclasses import dataclass

from .. import learners, searches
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
    Probing("linear", learners.linear, "a weighted sum of the columns", 0, raw=True),
    Probing("clipped", learners.clipped, "a weighted sum of the columns without their extremes", 0),
    Probing("network", learners.network, "a smooth function of many columns", 0),
    Probing("parity", searches.parity, "whether an odd number of some columns are high", 0, searches=True, raw=True),
    Probing("digits", searches.digits, "a digit, or the low bits, of one column", 1, searches=True, raw=True),
    Probing("checksum", searches.checksum, "the remainder of a sum of whole numbers", 1, searches=True, raw=True),
    Probing("lookup", searches.lookup, "the exact value of one column", 1, searches=True, raw=True),
    Probing("waves", searches.waves, "stripes or a grid in up to four columns", 1, searches=True),
    Probing("products", searches.products, "the signs of a few mixtures of the columns", 1, searches=True),
    Probing("slanted", searches.slanted, "stripes or a pattern across many columns", 2, searches=True),
    Probing("curves", searches.curves, "rings, spirals or stripes on a warped scale", 2, searches=True, raw=True),
    Probing("cells", searches.cells, "a fine pattern in up to four columns", 2, searches=True),
    Probing("trees", learners.trees, "thresholds on a few columns", 3),
    Probing("rotated", searches.rotated, "a pattern in the sources that the columns mix", 3, searches=True),
    Probing("kernel", learners.kernel, "regions of similar rows", 3),
    Probing("neighbours", learners.neighbours, "the secrets of the nearest rows", 3),
)
STRUCTURED = tuple(probe for probe in PROBES if probe.searches or probe.name == "linear")
