"""Writes columns to a file whose ending gives the format."""

import io
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from oversight_protocol import Array

from ..core.errors import Mistake
from ..core.spreadsheet import to_csv
from .loading import path_of
from .spelling import is_number

WRITABLE_SUFFIXES = (".csv", ".parquet", ".npz", ".npy")


def check_not_an_input(output: str | Path | None, what: str, *inputs: Any) -> None:
    """Raise `Mistake` if writing `output` would replace one of the `inputs` that are paths."""
    paths = [path for path in map(path_of, inputs) if path and path.exists()]
    if output and Path(output).exists() and any(Path(output).samefile(path) for path in paths):
        raise Mistake(f"{what} would overwrite {output}, which is being audited")


def check_writable(path: Path) -> None:
    if path.suffix.lower() not in WRITABLE_SUFFIXES:
        raise Mistake(f"cannot write {path}: its ending is not one of {', '.join(WRITABLE_SUFFIXES)}")


def write_columns(path: Path, named: list[tuple[str, Array]]) -> None:
    """Write columns and matrices. CSV spreads a matrix over many columns, and Parquet makes it a column of lists."""
    check_writable(path)
    file, suffix = io.BytesIO(), path.suffix.lower()
    if suffix == ".csv":
        flat = [(name, values.reshape(len(values), -1), values.ndim > 1) for name, values in named]
        header = [f"{name}[{i}]" if wide else name for name, values, wide in flat for i in range(values.shape[1])]
        columns = [map(_cell, column) for _, values, _ in flat for column in values.T]
        file.write(to_csv([header, *zip(*columns, strict=True)]).encode())
    elif suffix == ".parquet":
        import pyarrow.parquet

        arrays = [list(values.reshape(len(values), -1)) if values.ndim > 1 else _plain(values) for _, values in named]
        pyarrow.parquet.write_table(pyarrow.table(arrays, names=[name for name, _ in named]), file)
    elif suffix == ".npz":
        if len(dict(named)) < len(named):
            raise Mistake(f"cannot write {path}: several columns have one name, so use .csv or .parquet")
        # numpy's savez would take a column named `file` for its own argument.
        with zipfile.ZipFile(file, "w") as archive:
            for name, values in named:
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, _plain(values), allow_pickle=False)
    elif len(named) == 1:
        np.save(file, _plain(named[0][1]))
    else:
        raise Mistake(f"cannot write {path}: it holds one array, and there are {len(named)}, so use .npz")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(file.getbuffer())


def _plain(values: Array) -> Array:
    """Python objects become text, since saving them would need a pickle."""
    if values.dtype.kind not in "OT":
        return values
    return np.array(["" if _is_missing(value) else str(value) for value in values])


def _cell(value: Any) -> Any:
    if isinstance(value, str) and value.startswith(("-", "+")) and is_number(value):
        return _Number(value)
    return "" if _is_missing(value) else value


def _is_missing(value: Any) -> bool:
    return value is None or (not isinstance(value, str) and str(value) in ("nan", "NaT", "<NA>"))


class _Number:
    """A signed number as it was written, which must not be escaped as if it were a formula."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __str__(self) -> str:
        return self.text
