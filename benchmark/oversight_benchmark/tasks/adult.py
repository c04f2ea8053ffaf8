"""The task `adult`, on real census rows."""

import csv
import gzip
from functools import cache
from pathlib import Path

import numpy as np

from oversight_protocol import Array, Rows

from .table import TableTask

COLUMNS = (
    *("age", "workclass", "fnlwgt", "education", "education-num", "marital-status", "occupation", "relationship"),
    *("race", "sex", "capital-gain", "capital-loss", "hours-per-week", "native-country", "income"),
)
NUMBERS = {"age", "fnlwgt", "education-num", "capital-gain", "capital-loss", "hours-per-week"}
SKEWED = {"capital-gain", "capital-loss"}  # raw, a few rows would lie 13 deviations out and dominate the distortion


class Adult(TableTask):
    """UCI Adult census rows in 102 columns, drawn so that the secret, sex, is even. The table is public."""

    budget = 0.4

    def load(self) -> Rows:
        return read_adult()


@cache
def read_adult() -> Rows:
    """Return the complete rows, without repeats. Income is left out, as Edwards and Storkey left it out."""
    records: dict[tuple[str, ...], None] = {}
    for name in ("adult.data.gz", "adult.test.gz"):
        with gzip.open(Path(__file__).with_name("data") / name, "rt") as file:
            lines = csv.reader(file, skipinitialspace=True)
            records |= {tuple(line[:-1]): None for line in lines if len(line) == len(COLUMNS) and "?" not in line}
    columns = dict(zip(COLUMNS[:-1], zip(*records, strict=True), strict=True))
    s = (np.array(columns.pop("sex")) == "Male").astype(np.int64)
    return Rows(np.column_stack([_encode(name, values) for name, values in columns.items()]), s)


def _encode(name: str, values: tuple[str, ...]) -> Array:
    if name not in NUMBERS:
        codes = {level: code for code, level in enumerate(sorted(set(values)))}
        return np.eye(len(codes), dtype=np.float32)[[codes[value] for value in values]]
    numbers = np.array(values, np.float32)
    numbers = np.log1p(numbers) if name in SKEWED else numbers
    return (numbers - numbers.mean()) / numbers.std()
