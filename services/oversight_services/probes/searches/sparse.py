"""The `sparse` probe, which reads a secret from a few columns among many."""

from dataclasses import replace

from .. import learners
from ..data import ProbeData, Scorer, after, take
from .cells import read_closely
from .curves import curves
from .residuals import Residuals
from .screening import screen
from .waves import waves

FEWEST_COLUMNS = 24  # the other searches cover every set in a narrower table


def sparse(data: ProbeData) -> Scorer | None:
    """Screen all columns, and then fit learners and run searches on those that stand out."""
    if data.width < FEWEST_COLUMNS:
        return None
    data = replace(data, known=None)
    residuals = Residuals.of(data, rows=min(16_384, 2**23 // data.width))
    # A larger table is allowed more time, as it is by the learners.
    columns = screen(residuals, data.widest, data.effort * min(8, max(1, len(data.fit.s) / 4096)), data.rng)
    if not len(columns):
        return None
    narrow = data.through(take(columns))
    scorers = [learners.trees(narrow), learners.network(narrow)]
    if len(columns) <= 8:
        for search in (waves, read_closely, curves)[: 3 if len(columns) <= 4 else 1]:
            if not narrow.solved(max(map(narrow.reads, scorers))) and (scorer := search(narrow)):
                scorers.append(scorer)
    return after(take(columns), narrow.best(*scorers))
