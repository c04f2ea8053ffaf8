"""Chooses a reader by a file's ending."""

from collections.abc import Callable, Sequence
from pathlib import Path

from ..core.errors import Mistake
from .arrays import read_npy, read_npz, read_safetensors, read_torch
from .cells import GRID_SUFFIXES, open_grid
from .columns import Columns, objects
from .grid_columns import columns_of_grid
from .memory import columns_of
from .records import ARROW_SUFFIXES, JSON_SUFFIXES, read_arrow, read_json
from .sources import PACKED_SUFFIXES, Source, reading


def _json(source: Source) -> Columns:
    return columns_of({name: objects(values) for name, values in read_json(source).items()})


READERS: dict[str, Callable[[Source], Columns]] = {
    **dict.fromkeys(JSON_SUFFIXES, _json),
    **dict.fromkeys(ARROW_SUFFIXES, lambda source: columns_of(read_arrow(source))),
    ".npz": read_npz,
    ".npy": read_npy,
    ".safetensors": read_safetensors,
    ".pt": read_torch,
    ".pth": read_torch,
}
SUFFIXES = (*GRID_SUFFIXES, *READERS, *PACKED_SUFFIXES)


def read_columns(path: Path, wanted: Sequence[str] = (), sheet: str | None = None) -> Columns:
    """Read a file of any supported kind. `wanted` names columns that a header may have, which helps to find it."""
    source = Source.of(path)
    if source.suffix in (".pkl", ".pickle", ".joblib"):
        raise Mistake("it is a pickle, and loading one can run code: save the data as .npz, .safetensors or .parquet")
    with reading(source.suffix):
        if source.suffix in GRID_SUFFIXES:
            with open_grid(source, wanted, sheet) as grid:
                columns = columns_of_grid(grid)
        elif source.suffix in READERS:
            columns = READERS[source.suffix](source)
        else:
            raise Mistake(f"its ending is not one of {', '.join(SUFFIXES)}")
    if not columns.named:
        raise Mistake("it is empty")
    return columns
