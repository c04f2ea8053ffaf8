"""Arrays, tensors and data frames, recognised by what they can do, so that none of their libraries is needed."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from oversight_protocol import Array

from ..core.errors import Mistake
from .limits import check_size
from .table import Columns, Roles, Table, assemble


def table_of(x: Any, s: Any, group: Any, roles: Roles) -> Table:
    """`s` and `group` each hold a value for every row, or name a column of `x`."""
    names = {role: value for role, value in (("secret", s), ("group", group)) if isinstance(value, str)}
    given = [None if value is None or isinstance(value, str) else as_array(value) for value in (s, group)]
    if s is None:
        raise Mistake("give the secret: one value for each row, or the name of a column")
    indexed = all(hasattr(getattr(each, "index", None), "equals") for each in (x, s))
    if indexed and not x.index.equals(s.index) and x.index.sort_values().equals(s.index.sort_values()):
        raise Mistake("x and s have the same index in different orders: align them, or pass s.to_numpy()")
    return assemble(_columns(x), replace(roles, **names), *given)  # type: ignore[arg-type]


def _columns(x: Any) -> Columns:
    names = x if isinstance(x, Mapping) else getattr(x, "column_names", None) or getattr(x, "columns", None)
    if names is not None:
        return Columns([(str(name), as_array(x[name])) for name in dict.fromkeys(names)])
    return columns_of_array("x", as_array(x))


def columns_of_array(name: str, array: Array) -> Columns:
    if array.dtype.names:
        return Columns([(field, array[field]) for field in array.dtype.names])
    return Columns([(name, array)])


def as_array(values: Any) -> Array:
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        values = values.float() if values.is_floating_point() and values.element_size() < 4 else values
    elif hasattr(values, "toarray"):
        check_size(*values.shape)
        values = values.toarray()
    elif np.ma.is_masked(values):
        numeric = values.dtype.kind in "biuf"
        values = np.where(
            values.mask, np.nan if numeric else None, values.data if numeric else values.data.astype(object)
        )
    try:
        array = np.asarray(values)
    except ValueError:
        raise Mistake("the rows are not all of one length") from None
    if not array.ndim:
        raise Mistake(f"expected an array, a tensor or a data frame, not {type(values).__name__}")
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array
