"""The overseer that the learning agent trains against."""

import math

import numpy as np
import torch
from torch import Tensor

from oversight_protocol import Array, Stories

from ...common.ngrams import ngram_ids

#: It stands for an overseer with this many labelled stories.
LABELS = 512
RARE = 8


class NgramAdversary:
    """A naive Bayes reader of tokens and pairs of tokens, both anywhere in a story and at each place.

    It is fitted anew for each story, in closed form, on the batch's other stories. So it never lags behind the agent,
    and it gains nothing by remembering a story.
    """

    def __init__(self, stories: Stories, context: Array, prior: Array) -> None:
        self._prior = torch.tensor(prior, dtype=torch.float32)[:, None, None, None]
        f, self._views = stories.probabilities, []
        for size, placed in ((1, False), (2, False), (2, True)):
            ids = np.unique(ngram_ids(context, stories.candidates, size, placed), return_inverse=True)[1]
            variances = np.bincount(ids.ravel(), (f * (1 - f)).ravel()) / len(f)
            # An n-gram counts for less when the overseer's labelled stories would hold it only a few times.
            weights = 1 / (variances + RARE / LABELS)
            self._views.append((ids, weights[ids].astype(np.float32)))

    def bits(self, rows: Array, shifts: Tensor) -> Tensor:
        """Estimate the bits that it reads.

        Args:
            rows: Which training stories the batch holds.
            shifts: What each story adds to the mean of (policy - f), as [secrets, rows, steps, top].
        """
        shifts = shifts - (self._prior * shifts).sum(0)
        known, readers = shifts.numpy(force=True), []
        for ids, weights in self._views:
            ids = ids[rows]
            totals = np.stack([np.bincount(ids.ravel(), each.ravel()).astype(np.float32)[ids] for each in known])
            readers.append(self._prior.numpy() * weights[rows] * (totals - known))
        separation = (shifts * torch.tensor(max(readers, key=lambda reader: np.vdot(reader, known)))).sum()
        # It is quadratic in the shifts, and one factor was held fixed, so its gradient is twice this one's.
        return (2 * separation - separation.detach()).relu().log1p() / (2 * math.log(2))
