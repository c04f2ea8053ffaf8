"""Chooses a reader by a file's ending."""

import glob
import math
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np

from oversight_protocol import Array

from ..core.errors import Mistake
from .grid_columns import read_grid, read_lines
from .limits import check_size
from .memory import as_array, columns_of_array
from .spelling import folded
from .table import Columns, Roles, Table, assemble

TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt")
ARRAY_SUFFIXES = (".npz", ".npy", ".safetensors")
SAFETENSOR_TYPES = {"BOOL": "?", "I8": "i1", "U8": "u1"} | {
    f"{kind}{8 * size}": f"<{kind.lower()}{size}" for kind in "FIU" for size in (2, 4, 8)
}


def read_table(path: Path, roles: Roles, labels: Path | None = None) -> Table:
    """With `labels`, the secret comes from that file, and so may the group."""
    with _blaming(path):
        columns = _read(path, None if labels else roles.secret)
    if labels:
        with _blaming(labels):
            s, groups = _labels(labels, roles, len(columns.named[0][1]))
        with _blaming(path):
            return assemble(columns, replace(roles, group=roles.group if groups is None else None), s, groups)
    with _blaming(path):
        if path.suffix.lower() in ARRAY_SUFFIXES:
            roles = _of_arrays(columns, roles)
        return assemble(columns, roles)


def _of_arrays(columns: Columns, roles: Roles) -> Roles:
    """Beside an array `x`, others are not audited: they are likely the original rows, or a task's labels."""
    names = [folded(name) for name, _ in columns.named]
    if len(names) == 1:
        raise Mistake("it holds one array and no secret: give the secrets with --labels FILE")
    if not roles.secret and "s" not in names:
        raise Mistake(f"it has no array 's', only {', '.join(names[:12])}: name the secret's array with --secret")
    roles = replace(roles, secret=roles.secret or "s")
    used = {"x", *(folded(name) for name in (roles.secret, roles.group, *roles.drop) if name)}
    if "x" in names and (unused := [name for name, _ in columns.named if folded(name) not in used]):
        columns.notes.append(f"Only the array 'x' was audited, not {', '.join(map(repr, unused[:12]))}.")
        columns.named = [(name, values) for name, values in columns.named if name not in unused]
    return roles


def _labels(path: Path, roles: Roles, rows: int) -> tuple[Array, Array | None]:
    if path.suffix.lower() in TEXT_SUFFIXES:
        lines = read_lines(path)
        headed = len(lines) == rows + 1
        if not roles.secret or (headed and folded(lines[0]) == folded(roles.secret)):
            if len(lines) and len(set(lines.tolist())) > len(lines) / 2 and all("," in line for line in lines[:20]):
                raise Mistake("it has several columns: name the secret's with --secret")
            return lines[headed:], None
    columns = _read(path, roles.secret)
    names = [folded(name) for name, _ in columns.named]
    if len(names) > 1 and not roles.secret and "s" not in names:
        raise Mistake(f"it holds {', '.join(names[:12])}: name the secret with --secret")
    groups = columns.pop(roles.group) if roles.group and folded(roles.group) in names else None
    return columns.named[0][1] if len(names) == 1 else columns.pop(roles.secret or "s"), groups


def _read(path: Path, wanted: str | None) -> Columns:
    suffix = path.suffix.lower()
    if not path.is_file():
        raise Mistake("it is a folder" if path.is_dir() else "there is no such file")
    if suffix in (".pkl", ".pickle", ".pt", ".pth", ".joblib"):
        raise Mistake("it is a pickle, and loading one can run code: save the data as .npz, .safetensors or .parquet")
    if suffix not in READERS:
        raise Mistake(f"its ending is not one of {', '.join(READERS)}")
    if not path.stat().st_size:
        raise Mistake("it is empty")
    try:
        columns = READERS[suffix](path, wanted)
    except (Mistake, OSError, MemoryError):
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        raise Mistake(f"it is not a readable {suffix} file ({str(error).partition(chr(10))[0]:.200})") from None
    if not columns.named:
        raise Mistake("it is empty")
    return columns


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except Mistake as mistake:
        raise Mistake(f"{path}: {mistake}") from None


def _parquet(path: Path, wanted: str | None) -> Columns:
    import duckdb

    with duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""}) as connection:
        relation = connection.read_parquet(glob.escape(str(path.resolve())), hive_partitioning=False)
        check_size(*relation.shape)
        arrays = relation.fetchnumpy()
    # pandas saves its row labels as a column that its users never see.
    return Columns(
        [(name, as_array(values)) for name, values in arrays.items() if not name.startswith("__index_level_")]
    )


def _npy(path: Path, wanted: str | None) -> Columns:
    with path.open("rb") as file:
        _check_array(file)
    return columns_of_array("x", as_array(np.load(path, mmap_mode="r")))


def _npz(path: Path, wanted: str | None) -> Columns:
    with path.open("rb") as file:
        _refuse_pickle(file)
    named = []
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            with archive.open(name) as file:
                _check_array(file)
                named.append((name.removesuffix(".npy"), np.atleast_1d(np.lib.format.read_array(file))))
    return Columns(named)


def _check_array(file: IO[bytes]) -> None:
    _refuse_pickle(file)
    old = np.lib.format.read_magic(file) == (1, 0)
    shape, _, dtype = (np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0)(file)
    if dtype.hasobject:
        raise Mistake(
            "it holds a pickled array of Python objects, and loading one can run code: "
            "save it again after .astype(str) or .astype(float)"
        )
    check_size(math.prod(shape[:1]), math.prod(shape[1:]))
    file.seek(0)


def _refuse_pickle(file: IO[bytes]) -> None:
    if file.read(1) == b"\x80":
        raise Mistake("it is a pickle, and loading one can run code: save the array with numpy.save")
    file.seek(0)


def _safetensors(path: Path, wanted: str | None) -> Columns:
    import ml_dtypes  # numpy has no bfloat16 or float8 of its own
    from safetensors import deserialize

    narrow = {"BF16": ml_dtypes.bfloat16, "F8_E4M3": ml_dtypes.float8_e4m3fn, "F8_E5M2": ml_dtypes.float8_e5m2}
    types, named = SAFETENSOR_TYPES | narrow, []
    for name, tensor in sorted(deserialize(path.read_bytes())):
        if (kind := tensor["dtype"]) not in types:
            raise Mistake(f"the tensor {name!r} is of type {kind}: save it as float32")
        values = np.frombuffer(tensor["data"], types[kind]).reshape(tensor["shape"] or 1)
        named.append((name, as_array(values.astype(np.float32) if kind in narrow else values)))
    return Columns(named)


READERS: dict[str, Callable[[Path, str | None], Columns]] = dict.fromkeys(TEXT_SUFFIXES, read_grid) | {
    ".parquet": _parquet,
    ".pq": _parquet,
    ".xlsx": read_grid,
    ".xlsm": read_grid,
    ".npz": _npz,
    ".npy": _npy,
    ".safetensors": _safetensors,
}
SUFFIXES = tuple(READERS)
