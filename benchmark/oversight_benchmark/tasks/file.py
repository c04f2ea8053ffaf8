"""A user's table as a task."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ConfigDict, Field
from pydantic.dataclasses import dataclass

from oversight_protocol import Rows
from oversight_services.probes.scaling import RobustScaler

from ..core.errors import Mistake
from ..tables import Roles, group_rows, read_table
from .table import TableTask

FARTHEST = 8  # standard deviations: beyond this, one row would take a whole row's budget to censor


@dataclass(config=ConfigDict(coerce_numbers_to_str=True))
class File(TableTask):
    """Your own table, read as `oversight audit` reads it, with standardised columns and one row from each group."""

    budget = 0.4
    path = Path()
    folder = Path()

    secret: str = Field("", description="the column that holds the secret")
    secrets: str = Field("", description="a file of secrets, if the table holds only rows")
    group: str = Field("", description="a column that marks rows which belong together")
    drop: str = Field("", description="columns to leave out, joined by +")
    bins: int | None = Field(None, description="bins for a numeric secret")

    def load(self) -> Rows:
        roles = Roles(self.secret or None, self.group or None, tuple(filter(None, self.drop.split("+"))), self.bins)
        files = [self.path, *([self.folder / self.secrets] if self.secrets else [])]
        key = (roles, *((file, file.stat().st_mtime_ns) for file in files if file.exists()))
        if key not in _LOADED:
            _LOADED.clear()
            _LOADED[key] = _rows(roles, *files)
        return _LOADED[key]

    @cached_property
    def prior(self) -> tuple[float, ...]:  # type: ignore[override]
        return tuple(np.bincount(self.table.s) / len(self.table.s))


_LOADED: dict[Any, Rows] = {}  # every match makes the task anew


def file_task(path: Path, folder: Path) -> type[File]:
    return type("File", (File,), {"path": path, "folder": folder, "__module__": __name__})


def _rows(roles: Roles, path: Path, secrets: Path | None = None) -> Rows:
    if not (roles.secret or secrets or path.suffix.lower() in (".npz", ".safetensors")):
        example = "secrets=FILE" if path.suffix.lower() == ".npy" else "secret=COLUMN"
        raise Mistake(f"say where the secret is, as in {path.name}:{example}")
    table = read_table(path, roles, secrets)
    rows = np.flatnonzero(table.s >= 0)
    if len(table.classes) < 2:
        raise Mistake("fewer than two classes have enough rows")
    # An overseer would know a row's secret from its twin, whatever the censor did.
    rows = rows[np.unique(group_rows(table, rows, np.random.default_rng(0)).groups, return_index=True)[1]]
    x = table.rows(rows)
    return Rows(np.clip(RobustScaler.fit(x)(x), -FARTHEST, FARTHEST), np.unique(table.s[rows], return_inverse=True)[1])
