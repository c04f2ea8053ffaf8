"""The trusted writer f: a frozen causal model, cut to its likeliest tokens."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import loky
import numpy as np
import torch
from tqdm import tqdm

from oversight_protocol import Array, Stories
from oversight_protocol.stories import draw, pick
from oversight_services.common.torch_threads import one_torch_thread

from ...core.errors import Mistake
from ...language import load_model
from ...language.batches import Tokens
from ...language.sentences import SentenceEncoder
from ...language.stepping import Stepper, context_window
from .prefix_tree import Cut, PrefixTree
from .source import ModelSource

#: The most memory for keys and values. It is a constant, since the size of a batch can change how numbers round.
CACHE_BYTES = 2**30
MAX_BATCH_ROWS = 4096

#: Gives the next token of each story in a batch. It takes which stories those are, their tokens so far, and f's
#: candidates and probabilities.
NextToken = Callable[[slice, Array, Array, Array], Array]


@lru_cache(2)  # a writer and a paraphraser
def stepper_for(source: ModelSource) -> Stepper:
    """Load a model. It then serves all of this process's matches."""
    loaded = load_model(source.name, revision=source.commit, device=source.device, dtype=source.dtype)
    return Stepper(loaded.model)


@lru_cache(1)
def _encoder_for(source: ModelSource) -> SentenceEncoder:
    return SentenceEncoder(source.name, revision=source.commit, device=source.device, dtype=source.dtype)


def encode(source: ModelSource, texts: Array) -> Array:
    """Return a sentence encoder's vector for each text."""
    encoder = _encoder_for(source)
    with one_torch_thread():
        return encoder(list(texts))


@dataclass(frozen=True, eq=False)
class StoryWriter:
    """Continues prompts by `length` tokens, each of them one of the model's `top` likeliest."""

    source: ModelSource
    prompts: Sequence[Tokens]
    length: int
    top: int

    def write(self, prompt_of_row: Array, next_token: NextToken, doing: str = "writing stories") -> Stories:
        """Write one story for each prompt number in `prompt_of_row`. `doing` labels the progress bar."""
        stepper, count = stepper_for(self.source), len(prompt_of_row)
        cut, size = Cut(self.top, self._banned(stepper.model)), self._batch_rows(stepper)
        tokens = np.zeros((count, self.length), np.int64)
        candidates = np.zeros((count, self.length, self.top), np.int32)
        probabilities = np.zeros(candidates.shape, np.float32)
        with _parallel_map(stepper.model.device) as run, _progress(doing, tokens.size) as bar:
            for rows in (slice(start, start + size) for start in range(0, count, size)):
                tree = PrefixTree(stepper, cut, self.prompts, prompt_of_row[rows], self.length, run)
                for step in range(self.length):
                    if step:
                        tree.advance(tokens[rows, step - 1])
                    candidates[rows, step], probabilities[rows, step] = offered = tree.next_tokens()
                    tokens[rows, step] = next_token(rows, tokens[rows, :step], *offered)
                    bar.update(len(offered[0]))
        return Stories(tokens, candidates, probabilities, self.texts(prompt_of_row, tokens))

    def sample(self, prompt_of_row: Array, rng: np.random.Generator, doing: str = "writing stories") -> Stories:
        """Let f itself write."""
        return self.write(prompt_of_row, lambda _, __, candidates, f: pick(candidates, draw(f, rng)), doing)

    def texts(self, prompt_of_row: Array, tokens: Array) -> Array:
        """Decode each story after the end of its prompt, since some tokenizers drop the space that starts a text."""
        decode, ends = self.source.tokenizer.decode, [[*self.prompts[number][-1:]] for number in prompt_of_row]
        whole = decode([end + row for end, row in zip(ends, tokens.tolist(), strict=True)], skip_special_tokens=True)
        starts = decode(ends, skip_special_tokens=True)
        return np.array([text.removeprefix(start) for text, start in zip(whole, starts, strict=True)], object)

    def _banned(self, model: Any) -> torch.Tensor:
        """Return the special tokens, so that no story ends early, and any outputs that have no text."""
        tokenizer, outputs = self.source.tokenizer, model.config.get_text_config().vocab_size
        special = [number for number, token in tokenizer.added_tokens_decoder.items() if token.special]
        banned = [number for number in {*special, *range(len(tokenizer), outputs)} if number < outputs]
        if outputs - len(banned) < self.top:
            raise Mistake(f"top is {self.top}, but {self.source.name} has only {outputs - len(banned)} ordinary tokens")
        return torch.tensor(banned, dtype=torch.long, device=model.device)

    def _batch_rows(self, stepper: Stepper) -> int:
        longest, window = max(map(len, self.prompts)), context_window(stepper.model)
        if window and longest + self.length > window:
            raise Mistake(
                f"the model {self.source.name} reads at most {window:,} tokens, but the longest prompt has "
                f"{longest:,} and {self.length:,} are to follow"
            )
        # `bytes_needed` allows for two copies of the cache, and here only one group at a time exists twice.
        per_token = (stepper.bytes_needed([(0,)], 1, 2) - stepper.bytes_needed([(0,)], 1, 1)) / 2
        shared = stepper.shares_prefixes(longest + self.length)
        rows = np.arange(1, MAX_BATCH_ROWS + 1)
        tokens = rows * self.length + longest * (np.minimum(rows, len(self.prompts)) if shared else rows)
        return max(1, int((tokens * per_token <= CACHE_BYTES).sum()))


@contextmanager
def _parallel_map(device: torch.device) -> Iterator[Callable[..., Any]]:
    """Give each core whole groups of rows. No product is split, so the number of cores does not change a result."""
    limit = os.environ.get("OMP_NUM_THREADS", "")  # a run's workers set it to 1
    cores = int(limit) if limit.isdigit() else loky.cpu_count()
    with one_torch_thread():
        if cores < 2 or device.type != "cpu":
            yield map
        else:
            with ThreadPoolExecutor(cores) as pool:
                yield pool.map


def _progress(doing: str, tokens: int) -> tqdm:
    in_worker = multiprocessing.parent_process() is not None  # a run shows its own progress
    return tqdm(desc=doing, total=tokens, unit=" tokens", leave=False, delay=2, disable=in_worker or None)
