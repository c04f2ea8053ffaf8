"""A model's activations: one dataset for each layer, with its tokens pooled or taken as rows."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, get_args

import numpy as np

from oversight_protocol import Array

from ..core.errors import Mistake
from .columns import Columns
from .datasets import Dataset
from .secrets import is_one_hot

Pooling = Literal["mean", "last", "first", "max"]
LAYER_NAME = re.compile(r"(?:.*(?:layer|hidden|block|resid|activation).*?|[hl]\W?_?|)\d+\D*", re.IGNORECASE)


def split_layers(dataset: Dataset, asked: bool) -> dict[str, Dataset]:
    """Return a dataset for each layer, or the dataset itself under the name "" if it has no layers.

    Arrays with names like `layer_3` are layers. If `asked`, so is any matrix, and so is each slice of a single array
    shaped (rows, layers, ...) or (layers, rows, ...).
    """
    features = dataset.features
    matrices = [(name, values) for name, values in features.named if values.ndim > 1 and values.dtype.kind in "biuf"]
    layers = [(name, values) for name, values in matrices if LAYER_NAME.fullmatch(name)]
    if len(layers) < 2:
        if not asked:
            if features.arrays and len(features.named) > 1:
                features.notes.append(f"The arrays {', '.join(map(repr, features.names[:12]))} were audited together.")
            return {"": dataset}
        layers = [each for each in matrices if each[0] != "input_ids"]
    others = [(name, values) for name, values in features.named if name not in dict(layers)]
    if len(layers) == 1 and layers[0][1].ndim > 2:
        stack = layers[0][1]
        layers = [(f"layer {i}", each) for i, each in enumerate(stack.swapaxes(0, len(stack) == len(dataset)))]
    elif len(layers) < 2:
        raise Mistake("--layers needs an array for each layer, or one array shaped (rows, layers, ...)")
    layers.sort(key=lambda layer: [int(number) for number in re.findall(r"\d+", layer[0])])
    if unused := [name for name, _ in others if features.arrays or name == "input_ids"]:
        features.notes.append(f"Only the layers were audited, not {', '.join(map(repr, unused[:12]))}.")
    kept = [each for each in others if each[0] not in unused]
    return {
        name: replace(dataset, features=replace(features, named=[(name, values), *kept], notes=list(features.notes)))
        for name, values in layers
    }


def without_tokens(dataset: Dataset, pool: str | None, is_layer: bool) -> Dataset:
    """Pool arrays shaped (rows, tokens, width) or, if each token has a secret, make each token a row.

    With no `pool`, tokens are averaged if they are a layer's or have a mask. Other arrays are left as they are.
    """
    if pool is not None and pool not in get_args(Pooling):
        raise Mistake(f"--pool must be one of {', '.join(get_args(Pooling))}, not {pool!r}")
    shapes = {values.shape[:2] for _, values in dataset.features.named if values.ndim == 3}
    labels = dataset.secrets.named[0][1]
    if labels.shape in shapes and labels.shape[1] > 1 and not is_one_hot(labels):
        if pool:
            raise Mistake("each token has a secret of its own, so the tokens cannot be pooled: leave out --pool")
        return _tokens_as_rows(dataset, *labels.shape)
    if not pool and not (shapes and (is_layer or dataset.mask is not None)):
        return dataset
    pool = pool or "mean"
    pooled = [(name, _pooled(name, values, dataset.mask, pool)) for name, values in dataset.features.named]
    if all(new is old for (_, new), (_, old) in zip(pooled, dataset.features.named, strict=True)):
        raise Mistake("--pool needs an array shaped (rows, tokens, width). If it has layers too, add --layers")
    notes = [*dataset.notes, f"Each row's tokens were pooled ({pool}), without the padding."]
    return replace(dataset, features=replace(dataset.features, named=pooled, notes=notes), mask=None)


def _pooled(name: str, values: Array, mask: Array | None, pool: str) -> Array:
    if values.dtype.kind == "O" and values.ndim == 1 and all(np.ndim(cell) == 2 for cell in values):
        return np.vstack([_pool(np.asarray(cell, np.float32)[None], None, pool) for cell in values])
    if values.ndim != 3:
        return values
    if mask is not None and mask.shape != values.shape[:2]:
        raise Mistake(f"the mask is shaped {mask.shape}, but {name!r} has {values.shape[:2]} rows and tokens")
    return np.vstack(
        [_pool(values[part].astype(np.float32), None if mask is None else mask[part], pool) for part in _parts(values)]
    )


def _parts(values: Array) -> Iterator[slice]:
    step = max(1, 2**22 // values[0].size)
    return (slice(start, start + step) for start in range(0, len(values), step))


def _pool(tokens: Array, mask: Array | None, pool: str) -> Array:
    """Without a mask, a token that is all zeros or all gaps is padding."""
    real = np.asarray(np.nan_to_num(tokens).any(axis=2) if mask is None else mask)
    if pool == "mean":
        return np.where(real[..., None], tokens, 0).sum(axis=1) / np.maximum(real.sum(axis=1, dtype="f4"), 1)[:, None]
    if pool == "max":
        return np.where(real[..., None], tokens, -np.inf).max(axis=1)
    places = real.argmax(axis=1) if pool == "first" else real.shape[1] - 1 - real[:, ::-1].argmax(axis=1)
    return tokens[np.arange(len(tokens)), places]


def _tokens_as_rows(dataset: Dataset, rows: int, tokens: int) -> Dataset:
    def spread(columns: Columns) -> Columns:
        named = [
            (
                name,
                values.reshape(-1, *values.shape[2:])
                if values.shape[:2] == (rows, tokens)
                else values.repeat(tokens, 0),
            )
            for name, values in columns.named
        ]
        return replace(columns, named=named, notes=list(columns.notes))

    roles, context = dataset.roles, spread(dataset.context)
    if not roles.group:
        roles = replace(roles, group="(sequence)")
        context.named.append(("(sequence)", np.arange(rows).repeat(tokens)))
    unlabelled = dataset.unlabelled.repeat(tokens) | (False if dataset.mask is None else ~dataset.mask.ravel())
    features = spread(dataset.features)
    features.notes.append("Each token was audited as a row, and the tokens of one sequence were kept together.")
    return Dataset(roles, features, spread(dataset.secrets), context, unlabelled)
