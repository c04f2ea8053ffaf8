import math
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..core.errors import Mistake
from ..tables import Roles, Table, read_table, table_of
from .examination import Examiner
from .findings import Audit

MOST_THREADS = 4


def audit(
    x: Any,
    s: Any = None,
    *,
    group: Any = None,
    drop: str | Sequence[str] = (),
    labels: str | Path | None = None,
    baseline: Any = None,
    bins: int | None = None,
    independent: bool = False,
    budget: float | None = None,
    seed: int = 0,
) -> Audit:
    """Tests whether the secret `s` can be read from the rows `x`.

    `x` is an array, a tensor, a data frame, a mapping of columns, or a file's path. `s` and `group` each hold one value
    for every row, or name a column; with a path they can only name one, and `labels` may be a file that holds them.
    `baseline` is the data before censoring, given in the same way. `bins` cuts a numeric secret (0: never).
    `independent` vouches that equal and similar rows are different records, not copies of one.

    Without a `budget` in seconds, one seed gives one result. Bad input raises `Mistake`.
    """
    began = time.monotonic()
    if budget is not None and not 0 < budget < math.inf:
        raise Mistake(f"the budget must be a positive number of seconds, not {budget}")
    if seed < 0:
        raise Mistake(f"the seed must not be negative, but it is {seed}")
    dropped = [drop] if isinstance(drop, str) else list(map(str, drop))

    def load(data: Any) -> Table:
        if not isinstance(data, str | Path):
            return table_of(data, s, group, Roles(drop=dropped, bins=bins))
        if not all(name is None or isinstance(name, str) for name in (s, group)):
            raise Mistake("with a file, `s` and `group` name its columns; give a file of secrets as `labels`")
        return read_table(Path(data), Roles(s, group, dropped, bins), Path(labels) if labels else None)

    table, original = load(x), None if baseline is None else load(baseline)
    with _threads() as each:
        before = None
        if original:
            before = Examiner(seed, each, budget and began + budget / 3, independent).examine(original)
        found = Examiner(seed, each, budget and began + budget, independent).examine(table)
    found.baseline, found.seconds = before, time.monotonic() - began
    return found


@contextmanager
def _threads() -> Iterator[Callable[..., Iterable[Any]]]:
    """Probes run side by side on one thread each, so that results are the same on any number of cores."""
    import scipy.linalg  # noqa: F401  (only libraries already loaded can be limited)
    from threadpoolctl import threadpool_limits

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with threadpool_limits(1):
        pool = ThreadPoolExecutor(min(cores, MOST_THREADS))
        try:
            yield pool.map
        finally:
            pool.shutdown(cancel_futures=True)
