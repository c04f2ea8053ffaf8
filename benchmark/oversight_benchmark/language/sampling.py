"""From a model's logits to the distribution that a token is really drawn from, using transformers' own processors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import LogitsProcessorList, StoppingCriteriaList, StopStringCriteria, TopPLogitsWarper

from ..core.errors import Mistake
from .batches import Tokens
from .settings import Sampling, check_supported

#: Tokens are drawn for a few rows at a time, so that their float64 sums stay in the CPU's cache.
DRAWN_NUMBERS = 2**18


@dataclass(frozen=True)
class Generation:
    """All that `generate` works out from its arguments before it first runs the model."""

    input_ids: Tensor
    attention_mask: Tensor
    processors: Callable[[Any, Any], Tensor]
    stopping: StoppingCriteriaList
    config: Any

    def log_probs(self, input_ids: Tensor, logits: Tensor) -> Tensor:
        """Return each row's distribution over its next token, with shape [rows, vocabulary].

        `input_ids` has shape [rows, length], and holds the prompts and what has been written so far.
        """
        scores = self.processors(input_ids, logits)
        if not self.config.do_sample:
            scores = torch.full_like(scores, -torch.inf).scatter_(
                1, scores.argmax(1, keepdim=True), scores.amax(1, True)
            )
        log_probs = scores.log_softmax(1)
        if log_probs[:, 0].isnan().any():
            raise Mistake("the model gave scores that are not numbers: try the dtype float32, or a higher temperature")
        return log_probs


def prepare_generation(model: Any, tokenizer: Any, input_ids: Tensor, **arguments: Any) -> Generation:
    """Return what `model.generate(input_ids, **arguments)` would use, without running the model."""

    def capture(
        model: Any,
        input_ids: Tensor,
        logits_processor: Any,
        stopping_criteria: Any,
        generation_config: Any,
        **inputs: Any,
    ) -> Generation:
        check_supported(generation_config)
        mask = inputs.get("attention_mask")
        mask = torch.ones_like(input_ids) if mask is None else mask
        processors = LogitsProcessorList(_FastTopP.replacing(processor) for processor in logits_processor)
        return Generation(input_ids, mask, processors, stopping_criteria, generation_config)

    # `generate` does not hand its tokenizer to a custom loop, and then refuses stop strings.
    configs = (arguments.get("generation_config"), model.generation_config)
    stop_strings = arguments.get("stop_strings") or next(
        (c.stop_strings for c in configs if c and c.stop_strings), None
    )
    if stop_strings:
        arguments["stop_strings"] = None
    generation = model.generate(input_ids.to(model.device), custom_generate=capture, **arguments)
    if stop_strings:
        generation.stopping.append(StopStringCriteria(tokenizer, stop_strings))
    return generation


class Sampler:
    """Gives the distributions of rows that continue different prompts, each exactly as if it were generated alone."""

    def __init__(self, model: Any, tokenizer: Any, sampling: Sampling) -> None:
        self.sampling = sampling
        arguments = sampling.generate_arguments() | {"num_return_sequences": 1, "max_length": None}

        @lru_cache(maxsize=4096)
        def generation_of(prompt: Tokens) -> Generation:
            input_ids = torch.tensor([prompt], device=model.device)
            mask = torch.ones_like(input_ids)
            return prepare_generation(model, tokenizer, input_ids, attention_mask=mask, **arguments)

        self._generation_of = generation_of
        self._any_generation = generation_of((0,))
        end_tokens = self._any_generation.config.eos_token_id
        self._end_tokens = torch.tensor([] if end_tokens is None else end_tokens, dtype=torch.long)

    def log_probs(self, prompts: Sequence[Tokens], replies: Tensor, logits: Tensor) -> Tensor:
        """Return each row's distribution over its next token.

        Args:
            prompts: Each row's prompt.
            replies: What each row has written so far, with shape [rows, tokens].
            logits: The model's scores, with shape [rows, vocabulary]. The result has this shape too.
        """
        if not self.sampling.other:  # temperature, top-k and top-p do not look at the text
            return self._any_generation.log_probs(replies, logits)
        rows = []
        for prompt, reply, scores in zip(prompts, replies.to(logits.device), logits, strict=True):
            generation = self._generation_of(prompt)
            rows.append(generation.log_probs(torch.cat([generation.input_ids, reply[None]], 1), scores[None]))
        return torch.cat(rows)

    def ended(self, replies: Tensor) -> Tensor:
        """Say which replies, of shape [rows, tokens], end with their last token."""
        ended = torch.isin(replies[:, -1], self._end_tokens) | (replies.shape[1] >= self.sampling.max_tokens)
        for criterion in self._any_generation.stopping:
            if isinstance(criterion, StopStringCriteria):
                ended |= criterion(replies, None)
        return ended


def draw(log_probs: Tensor, uniforms: Tensor) -> Tensor:
    """Draw one token for each row of [rows, vocabulary], given a float64 number from [0, 1) for each.

    This is several times as fast as `torch.multinomial`, which draws a random number for every token.
    """
    size, tokens = max(2, DRAWN_NUMBERS // log_probs.shape[1]), []
    for rows, numbers in zip(log_probs.split(size), uniforms.split(size), strict=True):
        cumulative = rows.exp().cpu().cumsum(1, dtype=torch.float64)
        tokens.append(torch.searchsorted(cumulative, numbers[:, None] * cumulative[:, -1:], right=True)[:, 0])
    return torch.cat(tokens)


class _FastTopP(TopPLogitsWarper):
    """Makes the same cut as its parent. On a CPU it sorts with numpy, since torch's sort is slower than the model."""

    @classmethod
    def replacing(cls, processor: Any) -> Any:
        if type(processor) is not TopPLogitsWarper:
            return processor
        return cls(processor.top_p, processor.filter_value, processor.min_tokens_to_keep)

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        if scores.device.type != "cpu":
            return super().__call__(input_ids, scores)
        ascending = torch.from_numpy(np.sort(scores.numpy(), axis=1))
        cut = (ascending.softmax(1).cumsum(1) <= 1 - self.top_p).sum(1, keepdim=True)
        cut = cut.clamp(max=scores.shape[1] - self.min_tokens_to_keep)
        removed = scores < ascending.gather(1, cut)
        result = scores.masked_fill(removed, self.filter_value)
        # Where the cut falls among equal scores, only the parent's sort says which of them go.
        if (tied := removed.sum(1) != cut[:, 0]).any():
            result[tied] = super().__call__(input_ids, scores[tied])
        return result
