"""A batch of token sequences that grow one token at a time, and the version of it that works for every model."""

import copy
import inspect
from collections.abc import Sequence
from typing import Any, Protocol, Self

import torch
from torch import Tensor

Tokens = tuple[int, ...]


class Batch(Protocol):
    """Sequences whose keys and values are cached, so that each new token costs one step of the model."""

    #: The scores of each row's next token, as float32 with shape [rows, vocabulary].
    logits: Tensor

    def step(self, tokens: Tensor) -> None:
        """Append one token to each row, and update `logits`. `tokens` has shape [rows]."""

    def select(self, rows: Tensor) -> Self:
        """Return a new batch of these rows, which may repeat. This batch is left as it is."""


class PaddedBatch:
    """A `Batch` that runs the model as `generate` does: padded on the left, with the model's own cache."""

    def __init__(self, model: Any, input_ids: Tensor, attention_mask: Tensor) -> None:
        """Run the prompts. Both tensors have shape [rows, length]."""
        self.model = model
        self.input_ids, self.attention_mask = input_ids.to(model.device), attention_mask.to(model.device)
        self._accepted = inspect.signature(model.forward).parameters
        self._padded = not attention_mask.all()
        self._cache: Any = None
        self._forward()

    @classmethod
    def of(cls, model: Any, prompts: Sequence[Tokens]) -> Self:
        """Run prompts of any lengths."""
        return cls(model, *pad_left(prompts, 0))

    def step(self, tokens: Tensor) -> None:
        column = tokens.to(self.input_ids.device)[:, None]
        self.input_ids = torch.cat([self.input_ids, column], 1)
        self.attention_mask = torch.cat([self.attention_mask, self.attention_mask.new_ones(column.shape)], 1)
        self._forward()

    def select(self, rows: Tensor) -> Self:
        rows, chosen = rows.to(self.input_ids.device), copy.copy(self)
        chosen.input_ids, chosen.attention_mask = self.input_ids[rows], self.attention_mask[rows]
        chosen.logits = self.logits[rows]
        if self._cache is not None:
            chosen._cache = copy.deepcopy(self._cache)
            chosen._cache.reorder_cache(rows)
        return chosen

    @torch.no_grad()
    def _forward(self) -> None:
        optional = {"position_ids": (self.attention_mask.cumsum(1) - 1).clamp(min=0), "logits_to_keep": 1}
        inputs = self.model.prepare_inputs_for_generation(
            self.input_ids,
            next_sequence_length=None if self._cache is None else 1,
            cache=self._cache,
            attention_mask=self.attention_mask if self._padded else None,
            is_first_iteration=self._cache is None,
            use_cache=True,
            **{name: value for name, value in optional.items() if name in self._accepted},
        )
        output = self.model(**inputs, return_dict=True)
        self._cache, self.logits = output.get("cache"), output.logits[:, -1].to(torch.float32, copy=True)


def pad_left(prompts: Sequence[Sequence[int]], pad_token: int) -> tuple[Tensor, Tensor]:
    """Return the prompts' token ids and their attention mask, each with shape [prompts, longest length]."""
    width = max(map(len, prompts))
    input_ids = torch.tensor([[pad_token] * (width - len(prompt)) + list(prompt) for prompt in prompts])
    return input_ids, torch.tensor([[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in prompts])
