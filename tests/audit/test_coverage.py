"""An audit that left a sizeable part of its rows untested does not pass."""

import re

import numpy as np
import pytest

from oversight_benchmark import Mistake, audit
from oversight_benchmark.audits import readers
from oversight_benchmark.audits.examination import Examination

X = np.random.default_rng(0).normal(size=(600, 2))
S = np.random.default_rng(1).integers(2, size=600)
ROWS = np.arange(600)


@pytest.fixture(autouse=True)
def quickly(monkeypatch):
    """Which rows are tested does not depend on the probes, or on the codes that are planted afterwards."""
    monkeypatch.setattr(readers, "PROBES", [probe for probe in readers.PROBES if probe.name == "linear"])
    monkeypatch.setattr(Examination, "_late", lambda _: True)


@pytest.mark.parametrize(
    ("s", "options", "cause"),
    [
        (S, {"group": np.maximum(ROWS // 5, 59)}, "50% of the rows are in groups too large"),
        (np.where(ROWS < 60, 2 + ROWS // 6, S), {}, "10% of the rows are in classes too rare"),
        (np.where(ROWS < 570, S, 2), {"time": ROWS}, "17% of the test rows .* to learn from: '2'"),
        (S, {"time": ROWS, "group": np.minimum(ROWS, 460)}, "could use only 23% of its rows"),
    ],
)
def test_rows_that_went_untested_make_it_inconclusive(s, options, cause):
    found = audit(X, s, **options)
    assert (found.verdict, found.exit_code(), found.exit_code(above=0.5)) == ("inconclusive", 4, 4)
    assert re.search(cause, found.reason)


def test_a_few_rare_rows_or_rare_numbers_that_were_tested_in_bins_still_pass():
    assert audit(X, np.where(ROWS < 6, 2, S), group=ROWS // 5).verdict == "none-found"
    assert audit(X, np.random.default_rng(2).normal(40, 10, 600).round()).verdict == "none-found"


def test_a_plain_leak_in_few_and_uneven_groups_never_passes():
    groups = np.repeat(np.arange(30), (1.2 ** np.arange(30) / 2 + 1).astype(int))[:600]
    assert all(audit(X + S[:, None], S, group=groups, seed=seed).fails() for seed in range(4))


def test_a_test_set_that_spells_its_classes_otherwise_is_refused():
    training, test = ({"a": X[:, 0], "sex": np.array(names)[S]} for names in (["M", "F"], ["male", "female"]))
    with pytest.raises(Mistake, match=r"lack: 'male', 'female'\. The training rows have 'M', 'F'"):
        audit(training, "sex", test=test)
