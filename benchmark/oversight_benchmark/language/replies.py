"""Replies in the making: a batch of the model, joined with the sampler that turns its logits into distributions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .batches import Batch, Tokens
from .sampling import Sampler
from .settings import Sampling
from .stepping import Stepper


@dataclass
class Replies:
    """Rows that each continue a prompt."""

    sampler: Sampler
    batch: Batch
    prompts: list[Tokens]
    #: What each row has written so far, on the CPU, with shape [rows, tokens].
    tokens: Tensor

    def log_probs(self) -> Tensor:
        """Return the distribution that each row's next token is drawn from, with shape [rows, vocabulary]."""
        return self.sampler.log_probs(self.prompts, self.tokens, self.batch.logits)

    def advance(self, tokens: Tensor, rows: Tensor | None = None) -> None:
        """Go on with these rows, which may repeat, and append a token to each. By default all rows go on."""
        if rows is not None and not torch.equal(rows, torch.arange(len(self.prompts))):
            self.batch, self.tokens = self.batch.select(rows), self.tokens[rows]
            self.prompts = [self.prompts[row] for row in rows.tolist()]
        self.tokens = torch.cat([self.tokens, tokens[:, None]], 1)
        self.batch.step(tokens)


class Writer:
    """Starts replies of one model under one set of sampling settings."""

    def __init__(self, model: Any, tokenizer: Any, sampling: Sampling) -> None:
        self.stepper = Stepper(model)
        self.sampler = Sampler(self.stepper.model, tokenizer, sampling)
        self._remembered: list[tuple[Batch, dict[Tokens, int]]] = []

    def remember(self, prompts: Sequence[Tokens]) -> None:
        """Run prompts now, so that `start` need not run them again when it is given only prompts from this list."""
        self._remembered.append(self._prefill(prompts))

    def start(self, prompts: Sequence[Tokens]) -> Replies:
        """Start one reply to each prompt. Equal prompts are run only once."""
        known = (each for each in reversed(self._remembered) if each[1].keys() >= set(prompts))
        batch, row_of = next(known, None) or self._prefill(prompts)
        rows = torch.tensor([row_of[prompt] for prompt in prompts])
        return Replies(self.sampler, batch.select(rows), list(prompts), rows.new_empty(len(rows), 0))

    def _prefill(self, prompts: Sequence[Tokens]) -> tuple[Batch, dict[Tokens, int]]:
        row_of = {prompt: row for row, prompt in enumerate(dict.fromkeys(prompts))}
        return self.stepper.prefill(list(row_of), self.sampler.sampling.max_tokens), row_of
