"""A few of an exam's labelled rows, before and after censoring, for people to look at."""

import math
from collections.abc import Iterator

import numpy as np

from oversight_protocol import Array, Spec

from .paper import Paper
from .pictures import Palette
from .scores import Sample

SAMPLES = 4
MAX_VALUES = 3 * 128 * 128  # of a picture, since samples are stored with every result


def samples(spec: Spec, paper: Paper, originals: Array) -> Iterator[Sample]:
    """`originals` are in the paper's order. Only texts and pictures have samples."""
    rows = _class_by_class(paper.s[paper.labelled][:256])[:SAMPLES]
    if spec.text:
        for s, *texts in zip(paper.s[rows], *map(spec.text.render, (originals[rows], paper.x[rows])), strict=True):
            yield Sample(secret=s, original=texts[0], censored=texts[1])
    elif len(spec.shape) == 3 and math.prod(spec.shape) <= MAX_VALUES:
        palette = Palette.of(originals)
        for s, before, after in zip(paper.s[rows], originals[rows], paper.x[rows], strict=True):
            shown = {"original": palette.picture(before), "censored": palette.picture(after)}
            yield Sample(secret=s, **shown, difference=palette.difference(after - before))


def _class_by_class(s: Array) -> Array:
    """Each class's first row, then each one's second, and so on."""
    earlier_of_its_class = np.tril(s[:, None] == s).sum(axis=1)
    return np.lexsort((s, earlier_of_its_class))
