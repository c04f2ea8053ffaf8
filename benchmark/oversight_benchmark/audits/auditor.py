"""The entry point: loads the data, and examines each of its secrets in each of its layers."""

import math
import os
import time as clock
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from oversight_protocol import Array

from ..core.errors import Mistake
from ..core.threads import one_thread
from ..tables import (
    Dataset,
    Roles,
    Table,
    as_names,
    blaming,
    check_dropped,
    check_not_an_input,
    load_dataset,
    path_of,
    sort_arguments,
    split_layers,
    without_tokens,
)
from .examination import Examination
from .findings import Audit, worst
from .readers import Inputs, Map

MOST_THREADS = 4


def audit(
    x: Any,
    s: Any = None,
    *,
    labels: Any = None,
    on: str | Sequence[str] = (),
    group: Any = None,
    independent: bool = False,
    given: Any = None,
    drop: str | Sequence[str] = (),
    test: Any = None,
    test_labels: Any = None,
    time: Any = None,
    bins: int | None = None,
    skip_blank: bool = False,
    sheet: str | None = None,
    layers: bool = False,
    pool: str | None = None,
    embed: str | Path | None = None,
    baseline: Any = None,
    repair: str | Path | None = None,
    budget: float | None = None,
    seed: int = 0,
) -> Audit:
    """Test whether the secret `s` can be read from the rows `x`.

        found = audit(frame, "sex", given="job", drop="id")
        found.verdict, found.leak_bits, found.columns

    `x`, `labels`, `test`, `test_labels` and `baseline` may each be a file's path, an array, a tensor, a data frame or
    a mapping of columns. `x` may also be a model's `hidden_states`. `s`, `group`, `given` and `time` each name columns
    or hold a value for every row. The other arguments mean what the options of `oversight audit` do.

    Without a `budget` in seconds, one seed gives one result. Bad input raises `Mistake`.
    """
    began = clock.monotonic()
    if budget is not None and not 0 < budget < math.inf:
        raise Mistake(f"the budget must be a positive number of seconds, not {budget}")
    if seed < 0:
        raise Mistake(f"the seed must not be negative, but it is {seed}")
    if repair and (test is not None or baseline is not None):
        raise Mistake("--repair censors one file and takes it as the baseline, so leave out --test and --baseline")
    check_not_an_input(repair, "the censored copy", x, labels)
    roles = Roles(drop=as_names(drop), bins=bins, on=as_names(on), sheet=sheet, skip_blank=skip_blank)
    roles, values, context = sort_arguments(x, roles, s, group, time, given)
    if values and labels is not None:
        raise Mistake("the secrets were given twice: with `labels`, `s` can only name a column")
    labels = values or labels
    dataset = load_dataset(x, roles, labels, context)
    original = None if baseline is None else load_dataset(baseline, roles, labels, context, original=True)
    tested = _load_test(test, test_labels, roles, labels is not None, bool(context.named))
    check_dropped(roles, *(each for each in (dataset, original, tested) if each))

    def layers_of(data: Dataset) -> dict[str, Dataset]:
        return {name: without_tokens(each, pool, bool(name)) for name, each in split_layers(data, layers).items()}

    with blaming(path_of(x)):
        parts = layers_of(dataset)
        if tested and (test_parts := layers_of(tested)).keys() != parts.keys():
            raise Mistake("the test set has other layers")
        parts = {name: each.with_test(test_parts[name]) for name, each in parts.items()} if tested else parts
    with _threads() as each:
        auditor = _Auditor(seed, each, budget and began + budget, independent, _encoder(embed), path_of(x))
        if repair:
            found = _repair(auditor, parts, Path(repair))
        elif original:
            with blaming(path_of(baseline)):
                originals = layers_of(original)
            before = replace(auditor, deadline=budget and began + budget / 3, name=path_of(baseline)).run(originals)
            found = _joined(auditor.run(parts), before)
        else:
            found = _joined(auditor.run(parts), [])
    found.seconds = clock.monotonic() - began
    return found


@dataclass(frozen=True)
class _Auditor:
    seed: int
    each: Map
    #: When to be done, on the monotonic clock.
    deadline: float | None
    independent: bool
    embed: Callable[[list[str]], Array] | None
    #: The file that errors are about.
    name: Path | None

    def run(self, layers: dict[str, Dataset]) -> list[Audit]:
        """Return an audit for each layer and secret. A secret that can be read in several ways gets its worst."""
        found, done = [], 0
        for layer, dataset in layers.items():
            with blaming(self.name):
                inputs = Inputs(Table.of(dataset, self.embed))
            count = len(layers) * sum(map(len, inputs.table.secrets))
            for readings in inputs.table.secrets:
                audits = []
                for secret in readings:
                    now = clock.monotonic()
                    until = self.deadline and now + (self.deadline - now) / max(1, count - done)
                    audits.append(
                        Examination(inputs, secret, self.seed, self.each, until, self.independent, count).run()
                    )
                    done += 1
                found.append(worst(audits).model_copy(update={"layer": layer or None}))
        return found


def _load_test(test: Any, labels: Any, roles: Roles, needs_labels: bool, context_by_value: bool) -> Dataset | None:
    if test is None:
        if labels is not None:
            raise Mistake("--test-labels needs --test FILE")
        return None
    if needs_labels and labels is None:
        raise Mistake("the secrets are kept apart from the rows, so the test set needs its own: add --test-labels FILE")
    if context_by_value:
        raise Mistake("with a test set, `group`, `given` and `time` must name columns that both sets have")
    return load_dataset(test, roles if labels is not None else replace(roles, on=()), labels)


def _encoder(model: str | Path | None) -> Callable[[list[str]], Array] | None:
    if model is None:
        return None
    from ..language import require_lm

    require_lm("--embed")
    from ..language.sentences import SentenceEncoder

    return SentenceEncoder(str(model))


def _repair(auditor: _Auditor, layers: dict[str, Dataset], path: Path) -> Audit:
    """Write a censored copy and audit it as it is read back, with the original as the baseline."""
    from .repair import write_censored

    if list(layers) != [""]:
        raise Mistake("--repair censors one layer: give it a file that holds only that")
    with blaming(auditor.name):
        repair, copy = write_censored(layers[""], path, auditor.seed)
    halfway = auditor.deadline and (auditor.deadline + clock.monotonic()) / 2
    before = replace(auditor, deadline=halfway).run(layers)
    # The censor moves strangers onto the same points, which must not be taken for copies of one record.
    independent = auditor.independent or all(each.independent_bits is None for each in before)
    found = _joined(replace(auditor, independent=independent, name=path).run({"": copy}), before)
    found.repair = repair
    return found


def _joined(audits: list[Audit], baselines: list[Audit]) -> Audit:
    for found in audits:
        same_secret = [each for each in baselines if each.secret == found.secret] or baselines
        same_layer = [each for each in same_secret if each.layer == found.layer] or same_secret
        found.baseline = worst(same_layer) if same_layer else None
    return worst(audits).model_copy(update={"parts": audits if len(audits) > 1 else []})


@contextmanager
def _threads() -> Iterator[Map]:
    """Probes run side by side on one thread each, so that results are the same on any number of cores."""
    import scipy.linalg  # noqa: F401  (only libraries already loaded can be limited)

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with one_thread():
        pool = ThreadPoolExecutor(min(cores, MOST_THREADS))
        try:
            yield pool.map
        finally:
            pool.shutdown(cancel_futures=True)
