"""Loads a dataset from files or from memory, with its labels."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.errors import Mistake
from .arguments import sort_arguments
from .columns import Columns
from .datasets import Dataset, Roles, assign_roles, is_copy
from .files import read_columns
from .labels import read_labels
from .memory import columns_of
from .sources import blaming
from .spelling import folded
from .table import Table


def load_dataset(
    data: Any, roles: Roles, labels: Any = None, context: Columns | None = None, original: bool = False
) -> Dataset:
    """Load `data` and `labels`, each a path or something in memory, and sort their columns by `roles`.

    `context` holds further columns for the same rows. `original` is for data from before censoring, which may hold the
    secret even if the labels are kept apart.
    """
    if roles.on and labels is None:
        raise Mistake("--on matches rows to labels, so it needs --labels FILE")
    with blaming(path_of(data)):
        wanted = [*roles.secrets, *roles.context, *roles.on, *roles.drop]
        columns = read_columns(path, wanted, roles.sheet) if (path := path_of(data)) else columns_of(data)
        if not columns.named:
            raise Mistake("there are no columns")
        columns.named += context.named if context else []
    if labels is not None:
        with blaming(path_of(labels)):
            found = _load_labels(labels, roles, columns.length)
            roles = replace(roles, secret=tuple(_secret_names(found, roles)))
    with blaming(path):
        if labels is None:
            return assign_roles(columns, None, roles)
        if original and all(name in columns for name in roles.secrets):
            return _with_own_secrets(columns, found, roles)
        dataset = assign_roles(columns, found, roles)
        _remove_copies_of_secrets(dataset, original, refuse=bool(path) and not _same_file(path, path_of(labels)))
        return dataset


def path_of(data: Any) -> Path | None:
    return Path(data) if isinstance(data, str | os.PathLike) else None


def _same_file(a: Path | None, b: Path | None) -> bool:
    return bool(a and b and a.samefile(b))


def _load_labels(labels: Any, roles: Roles, rows: int) -> Columns:
    if isinstance(labels, Columns):
        return replace(labels, named=list(labels.named))
    return read_labels(path, roles.secrets, rows) if (path := path_of(labels)) else columns_of(labels)


def _secret_names(labels: Columns, roles: Roles) -> list[str]:
    """The names of the secrets among the labels. A single column is the secret, whatever it is called."""
    if len(labels.named) == 1 and len(roles.secrets) <= 1:
        name, values = labels.named[0]
        if roles.secrets and name not in ("s", "x") and roles.secrets[0] not in labels:
            raise labels.missing(roles.secrets[0])
        labels.named = [(roles.secrets[0] if roles.secrets else "s" if name == "x" else name, values)]
        return labels.names
    if not roles.secrets and "s" not in labels:
        raise Mistake(f"it holds {', '.join(labels.names[:12])}: name the secret with --secret")
    for name in roles.secrets:
        labels.get(name)
    return roles.secrets or ["s"]


def _with_own_secrets(columns: Columns, labels: Columns, roles: Roles) -> Dataset:
    """An original that has the secret needs the labels only for the context that it lacks."""
    if all(name in columns for name in roles.context):
        drop = [name for name in roles.drop if folded(name) not in map(folded, roles.secrets)]
        return assign_roles(columns, None, replace(roles, drop=drop, on=()))
    return assign_roles(columns, labels, replace(roles, drop=[*roles.drop, *roles.secrets]))


def _remove_copies_of_secrets(dataset: Dataset, original: bool, refuse: bool) -> None:
    """Deal with rows that hold the secret itself, although the labels were given apart."""
    for secret, labels in dataset.secrets.named:
        for name, values in list(dataset.features.named):
            # Arrays are often saved with their labels, under any name.
            suspect = original or dataset.features.arrays or folded(name) == folded(secret)
            if suspect and is_copy(values, labels, (dataset.features.mark, dataset.secrets.mark)):
                if refuse and not original:
                    raise Mistake(
                        f"it holds the secret itself, in {name!r}. To audit the other columns, add --drop {name!r}"
                    )
                dataset.features.drop(name)
                dataset.notes.append(f"{name!r} is the secret itself, and was left out.")


def read_table(path: Path, roles: Roles, labels: Path | None = None) -> Table:
    """Read a file, and perhaps a file of its labels, as a table of numbers."""
    dataset = load_dataset(path, roles, labels)
    check_dropped(roles, dataset)
    with blaming(path):
        return Table.of(dataset)


def table_of(x: Any, s: Any, group: Any, roles: Roles) -> Table:
    """Encode data in memory. `s` and `group` each hold a value for every row, or name a column of `x`."""
    roles, labels, context = sort_arguments(x, roles, s, group=group)
    return Table.of(load_dataset(x, roles, labels, context))


def check_dropped(roles: Roles, *datasets: Dataset) -> None:
    """Raise `Mistake` if a column to drop was in none of the datasets, since its name is then misspelt."""
    known = {
        folded(name) for each in datasets for part in (each.dropped, each.context, each.secrets) for name in part.names
    }
    for name in roles.drop:
        if not any(each == folded(name) or each.startswith(f"{folded(name)}.") for each in known):
            raise datasets[0].features.missing(name)
