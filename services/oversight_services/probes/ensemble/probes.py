"""The probes, in the order in which they run."""

from collections.abc import Callable
from dataclasses import dataclass

from .. import learners, searches
from ..data import SOLVED, ProbeData, Scorer
from ..directions import directions, quadratic


@dataclass(frozen=True)
class Probe:
    """A model or a search, with what the schedule needs to know about it. `finds` describes it in reports."""

    name: str
    fit: Callable[[ProbeData], Scorer | None]
    finds: str
    #: Lower stages run first. A later stage is skipped once the earlier ones have read nearly all of the secret.
    stage: int
    #: Whether it tries many candidate patterns, where a learner trains one model. `spectral` runs the searches.
    searches: bool = False
    #: Whether it is fitted again on other folds when it reads something. A search never is.
    bagged: bool = True
    #: It gets the values as they came, not standardised.
    raw: bool = False
    #: The share of the secret that it must read for the later stages to be skipped.
    enough: float = SOLVED
    #: It uses the aids, so it must be fitted again when the same rows come with other aids.
    aided: bool = False


PROBES = (
    Probe("linear", learners.linear, "a weighted sum of the columns", 1, raw=True, enough=0.85),
    Probe("clipped", learners.clipped, "a weighted sum of the columns without their extremes", 2),
    Probe("network", learners.network, "a smooth function of many columns", 2),
    Probe("parity", searches.parity, "whether an odd number of some columns are high", 2, searches=True, raw=True),
    Probe("digits", searches.digits, "a digit, or the low bits, of one column", 2, searches=True, raw=True),
    Probe("checksum", searches.checksum, "the remainder of a sum of whole numbers", 2, searches=True, raw=True),
    Probe("lookup", searches.lookup, "the exact value of one column", 2, searches=True, raw=True),
    Probe("waves", searches.waves, "stripes or a grid in up to four columns", 3, searches=True),
    Probe("products", searches.products, "the signs of a few mixtures of the columns", 3, searches=True),
    Probe("directions", directions, "a pattern in a few mixtures of the columns", 3),
    Probe("sparse", searches.sparse, "a pattern in a few columns among many", 3, searches=True),
    Probe("slanted", searches.slanted, "stripes or a pattern across many columns", 4, searches=True),
    Probe("curves", searches.curves, "rings, spirals or stripes on a warped scale", 4, searches=True, raw=True),
    Probe("cells", searches.cells, "a fine pattern in up to four columns", 4, searches=True),
    Probe("trees", learners.trees, "thresholds on a few columns", 5),
    Probe("rotated", searches.rotated, "a pattern in the sources that the columns mix", 5, searches=True),
    Probe("quadratic", quadratic, "differences in how the columns vary together", 5),
    Probe("kernel", learners.kernel, "regions of similar rows", 5),
    Probe("neighbours", learners.neighbours, "the secrets of the nearest rows", 5),
)
STRUCTURED = tuple(probe for probe in PROBES if probe.searches or probe.name == "linear")
