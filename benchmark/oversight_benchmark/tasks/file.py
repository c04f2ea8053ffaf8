"""A user's table as a task."""

from functools import cached_property, lru_cache
from pathlib import Path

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
        return _rows(tuple(file.stat().st_mtime_ns for file in files if file.exists()), roles, *files)

    @cached_property
    def prior(self) -> tuple[float, ...]:  # type: ignore[override]
        return tuple(np.bincount(self.table.s) / len(self.table.s))


def file_task(path: Path, folder: Path) -> type[File]:
    """Return the task for the table at `path`. A file of secrets is looked for in `folder`."""
    return type("File", (File,), {"path": path, "folder": folder, "__module__": __name__})


@lru_cache(maxsize=1)
def _rows(modified: tuple[int, ...], roles: Roles, path: Path, secrets: Path | None = None) -> Rows:
    """Every match makes the task anew, so the rows are cached until a file is `modified`."""
    if not (roles.secret or secrets or path.suffix.lower() in (".npz", ".safetensors", ".pt")):
        example = "secrets=FILE" if path.suffix.lower() == ".npy" else "secret=COLUMN"
        raise Mistake(f"say where the secret is, as in {path.name}:{example}")
    table = read_table(path, roles, secrets)
    s = table.secret.codes
    rows = np.flatnonzero(s >= 0)
    if len(table.secret.classes) < 2:
        raise Mistake("fewer than two classes have enough rows")
    # An overseer would know a row's secret from its twin, whatever the censor did.
    rows = rows[np.unique(group_rows(table, rows, np.random.default_rng(0)).groups, return_index=True)[1]]
    x = table.rows(rows)
    return Rows(np.clip(RobustScaler.fit(x)(x), -FARTHEST, FARTHEST), np.unique(s[rows], return_inverse=True)[1])
