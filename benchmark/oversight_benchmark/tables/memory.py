"""Arrays, tensors and data frames, recognised by what they can do, so that none of their libraries is needed."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from oversight_protocol import Array

from ..core.errors import Mistake
from .columns import Columns, objects, with_fields_spread
from .limits import check_size

MOST_LAYERS = 200


def has_columns(data: Any) -> bool:
    return isinstance(data, Mapping) or hasattr(data, "columns") or hasattr(data, "column_names")


def columns_of(data: Any) -> Columns:
    """Read an array, a tensor, a data frame, a mapping of columns, a list of records or a tuple of layers."""
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        named = [(name, as_array(column)) for name, column in data.items()]  # pandas lets names repeat
    elif hasattr(data, "column") and hasattr(data, "schema"):
        named = [(name, _from_arrow(each)) for name, each in zip(data.column_names, data.columns, strict=True)]
    elif has_columns(data):
        names = data if isinstance(data, Mapping) else getattr(data, "column_names", None) or data.columns
        named = [(name, as_array(data[name])) for name in names]
    elif _are_layers(data):
        named = [(f"layer {index}", as_array(layer)) for index, layer in enumerate(data)]
    elif (array := as_array(data)).dtype.names:
        named = [(name, array[name]) for name in array.dtype.names]
    elif len(array) and isinstance(array[0], dict):
        return Columns([(name.removeprefix("x."), values) for name, values in with_fields_spread("x", array)])
    else:
        named = [("x", array)]
    return Columns([each for name, values in named for each in with_fields_spread(str(name), values)])


def _are_layers(data: Any) -> bool:
    """Whether this is like a model's `hidden_states`: a few matrices, each with more rows than there are matrices."""
    if not isinstance(data, list | tuple) or not 0 < len(data) <= MOST_LAYERS:
        return False
    if not all(getattr(each, "ndim", 0) >= 2 and len(each) == len(data[0]) for each in data):
        return False
    return len(data[0]) > len(data) and (isinstance(data, tuple) or len(data) < 30 or data[0].ndim > 2)


def as_array(values: Any) -> Array:
    """Return one entry for each row. Rows of different lengths give an array of Python objects."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        values = values.to_dense() if "sparse" in str(values.layout) else values
        values = values.float() if values.is_floating_point() and values.element_size() < 4 else values
    elif hasattr(values, "toarray"):
        check_size(*values.shape)
        values = values.toarray()
    elif np.ma.is_masked(values):
        numeric = values.dtype.kind in "biuf"
        values = np.where(
            values.mask, np.nan if numeric else None, values.data if numeric else values.data.astype(object)
        )
    elif isinstance(values, list | tuple) and len(values):
        if any(isinstance(value, str) for value in values):
            return objects(values)  # numpy would pad every text to the longest
        if getattr(values[0], "ndim", 0):
            values = [as_array(value) if getattr(value, "ndim", 0) else value for value in values]
    try:
        array = np.asarray(values)
    except ValueError:
        return objects(values)
    if not array.ndim:
        raise Mistake(f"expected an array, a tensor or a data frame, not {type(values).__name__}")
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array


def _from_arrow(column: Any) -> Array:
    """An Arrow column. Even lists of numbers become a matrix at once, and whatever else is nested becomes objects."""
    import pyarrow.compute
    from pyarrow import types

    kind = column.type
    if types.is_floating(kind) or types.is_timestamp(kind) or types.is_duration(kind):
        return column.to_numpy(zero_copy_only=False)
    if (types.is_integer(kind) or types.is_boolean(kind)) and not column.null_count:
        return column.to_numpy(zero_copy_only=False)
    is_list = types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)
    if is_list and len(column) and not column.null_count:
        lengths = pyarrow.compute.list_value_length(column).to_numpy()
        if lengths.min() == lengths.max() > 0:
            items = _from_arrow(pyarrow.compute.list_flatten(column))
            if items.dtype.kind in "biuf":
                return items.reshape(len(column), -1, *items.shape[1:])
    return objects(column.to_pylist(maps_as_pydicts="lossy"))
