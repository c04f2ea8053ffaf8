"""Files of arrays: numpy's, safetensors and torch's. None of them is allowed to run code as it loads."""

import math
import pickle
import zipfile
from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any

import numpy as np

from oversight_protocol import Array

from ..core.errors import Mistake
from .columns import Columns
from .limits import check_values
from .memory import as_array, columns_of
from .sources import Source

SAFETENSOR_TYPES = {"BOOL": "?", "I8": "i1", "U8": "u1"} | {
    f"{kind}{8 * size}": f"<{kind.lower()}{size}" for kind in "FIU" for size in (2, 4, 8)
}


def read_npy(source: Source) -> Columns:
    with source.open() as file:
        _check_array(file)
        array = np.load(source.content, mmap_mode="r") if isinstance(source.content, Path) else np.load(file)
    return Columns(columns_of(array).named, arrays=True)


def read_npz(source: Source) -> Columns:
    named = []
    with source.open() as packed:
        _refuse_pickle(packed)
        archive = zipfile.ZipFile(packed)
        for name in archive.namelist():
            with archive.open(name) as file:
                _check_array(file)
                named.append((name.removesuffix(".npy"), np.atleast_1d(np.lib.format.read_array(file))))
    return Columns(named, arrays=True)


def _check_array(file: IO[bytes]) -> None:
    _refuse_pickle(file)
    old = np.lib.format.read_magic(file) == (1, 0)
    shape, _, dtype = (np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0)(file)
    if dtype.hasobject:
        raise Mistake(
            "it holds a pickled array of Python objects, and loading one can run code: "
            "save it again after .astype(str) or .astype(float)"
        )
    check_values(math.prod(shape[:1]), math.prod(shape[1:]))
    file.seek(0)


def _refuse_pickle(file: IO[bytes]) -> None:
    if file.read(1) == b"\x80":
        raise Mistake("it is a pickle, and loading one can run code: save the array with numpy.save")
    file.seek(0)


def read_safetensors(source: Source) -> Columns:
    import ml_dtypes  # numpy has no bfloat16 or float8 of its own
    from safetensors import deserialize

    narrow = {"BF16": ml_dtypes.bfloat16, "F8_E4M3": ml_dtypes.float8_e4m3fn, "F8_E5M2": ml_dtypes.float8_e5m2}
    types, named = SAFETENSOR_TYPES | narrow, []
    for name, tensor in sorted(deserialize(source.read())):
        if (kind := tensor["dtype"]) not in types:
            raise Mistake(f"the tensor {name!r} is of type {kind}: save it as float32")
        values = np.frombuffer(tensor["data"], types[kind]).reshape(tensor["shape"] or 1)
        named.append((name, as_array(values.astype(np.float32) if kind in narrow else values)))
    return Columns(named, arrays=True)


def read_torch(source: Source) -> Columns:
    """Read a tensor, a tuple of layers, or a dictionary of those and of lists."""
    if not find_spec("torch"):
        raise Mistake(f"reading {source.suffix} needs torch: install the lm extra, or save the data as .safetensors")
    import torch

    try:
        with source.open() as file:
            saved = torch.load(file, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise Mistake(
            "it is a pickle of more than tensors, lists and dictionaries, and loading that can run code: "
            "save only tensors, or use .safetensors"
        ) from None
    return Columns(list(_tensors("", saved)), arrays=True)


def _tensors(name: str, saved: Any) -> Iterator[tuple[str, Array]]:
    if isinstance(saved, Mapping):
        for key, value in saved.items():
            yield from _tensors(f"{name}.{key}" if name else str(key), value)
    elif isinstance(saved, list | tuple) or getattr(saved, "ndim", 0) > 0:
        for part, values in columns_of(saved).named:
            yield (f"{name}.{part}" if name and part != "x" else name or part), values
