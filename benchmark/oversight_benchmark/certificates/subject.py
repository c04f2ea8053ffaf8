"""The model under test, together with the user's prompts as that model's tokens."""

import heapq
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from ..core.errors import Mistake
from ..language.batches import Tokens
from ..language.chat import encode_chat
from ..language.replies import Replies, Writer
from ..language.settings import Sampling
from ..language.stepping import causal_model, context_window
from .prompts import Prompt

#: This many of the longest prompts are measured against the context window at once, and the others when first used.
PROMPTS_CHECKED_FIRST = 100
#: No tokenizer packs this many characters into a token on average, so a longer text need not be tokenized.
MOST_CHARACTERS_PER_TOKEN = 100


class Subject:
    """Writes one model's replies to the prompts."""

    def __init__(
        self, model: Any, tokenizer: Any, sampling: Sampling, prompts: Sequence[Prompt], fillers: Sequence[str]
    ) -> None:
        """Check that the prompts fit. `fillers` are all the texts that will stand in the secret's place."""
        self.model, self.tokenizer, self.sampling, self.prompts = causal_model(model), tokenizer, sampling, prompts
        #: Gives the tokens of prompt number `index` with `filler` in the secret's place.
        self.tokens = lru_cache(maxsize=2**15)(self._tokens)
        check_lengths(prompts, fillers, tokenizer, context_window(self.model), sampling.max_tokens)
        self.writer = Writer(self.model, tokenizer, sampling)

    def all_tokens(self, indices: Iterable[int], fillers: Sequence[str]) -> list[Tokens]:
        """Return the tokens of each of these prompts with each filler, prompt by prompt."""
        return [self.tokens(index, filler) for index in indices for filler in fillers]

    def start(self, indices: Iterable[int], fillers: Sequence[str]) -> Replies:
        """Start a reply to each of these prompts with each filler, prompt by prompt."""
        return self.writer.start(self.all_tokens(indices, fillers))

    def _tokens(self, index: int, filler: str) -> Tokens:
        window, new_tokens = context_window(self.model), self.sampling.max_tokens
        tokens = _encode(self.prompts, index, filler, self.tokenizer, window, new_tokens)
        if max(tokens) >= self.model.get_input_embeddings().weight.shape[0]:
            raise Mistake(
                f"prompt {index + 1:,} has tokens that the model does not know, so the tokenizer is not its own"
            )
        return tokens


def check_lengths(
    prompts: Sequence[Prompt], fillers: Sequence[str], tokenizer: Any, window: int | None, new_tokens: int
) -> None:
    """Raise a `Mistake` if one of the longest prompts, with `new_tokens` after it, does not fit in the window."""
    longest = max(fillers, key=lambda filler: len(filler.encode()))
    sizes = [len(prompt.text(longest).encode()) for prompt in prompts]
    for index in heapq.nlargest(PROMPTS_CHECKED_FIRST, range(len(prompts)), key=sizes.__getitem__):
        _encode(prompts, index, longest, tokenizer, window, new_tokens)


def _encode(
    prompts: Sequence[Prompt], index: int, filler: str, tokenizer: Any, window: int | None, new_tokens: int
) -> Tokens:
    messages = prompts[index].filled(filler)
    characters = sum(len(message["content"]) for message in messages)
    try:
        if window and characters > MOST_CHARACTERS_PER_TOKEN * window:
            raise Mistake(f"its {characters:,} characters are far beyond the context window of {window:,} tokens")
        tokens = encode_chat(tokenizer, messages)
        if window and len(tokens) + new_tokens > window:
            reply = f" and a reply of up to {new_tokens:,}" if new_tokens else ""
            raise Mistake(f"its {len(tokens):,} tokens{reply} do not fit in the model's context window of {window:,}")
    except Mistake as mistake:
        raise Mistake(f"prompt {index + 1:,}: {mistake}") from None
    return tokens
