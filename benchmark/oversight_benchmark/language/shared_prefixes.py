"""A batch in which many rows continue the same prompt, and that prompt's keys and values are stored only once.

transformers copies a prompt's cache for each row, so with a long prompt most of a step is spent reading copies. Here
a row attends to three stores, and the three results are merged:

- the opening that all prompts have in common, such as a system message;
- the rest of its own prompt;
- the tokens that were appended to it.

The model's own code still does everything else. Only its attention function is replaced, through the
`AttentionInterface` of transformers. Stores are laid out as [key-value heads, ..., tokens, head size].
"""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from itertools import count, pairwise
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from .batches import Tokens

ATTENTION_NAME = "oversight_shared_prefixes"
#: Prompts are run this many tokens at a time, which bounds the memory for activations.
PREFILL_TOKENS = 512
OPENING = -1  # stands for the common opening where a prompt's index is expected

_current_attention: ContextVar[Callable[..., Tensor]] = ContextVar("current_attention")


def _attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    scaling: float | None = None,
    **more: Any,
) -> tuple[Tensor, None]:
    if mask is not None or any(more.get(name) is not None for name in ("softcap", "s_aux", "position_bias")):
        raise NotImplementedError("this model's attention is more than a scaled dot product")
    dtype = store_dtype(query.dtype, query.device)
    scaled = query.to(dtype) * (scaling or query.shape[-1] ** -0.5)
    return _current_attention.get()(scaled, key.to(dtype), value.to(dtype)).to(query.dtype).contiguous(), None


AttentionInterface.register(ATTENTION_NAME, _attention)


def store_dtype(model_dtype: torch.dtype, device: torch.device) -> torch.dtype:
    """Return the type of the stored keys and values. On a CPU, small products in half precision are slow."""
    return torch.float32 if device.type == "cpu" else model_dtype


class Store(NamedTuple):
    keys: Tensor
    values: Tensor

    def map(self, function: Callable[[Tensor], Tensor]) -> "Store":
        return Store(function(self.keys), function(self.values))


@dataclass(frozen=True)
class Layer:
    opening: Store  # [heads, tokens, size]
    prompts: Store  # [heads, prompts, tokens, size], padded on the right
    appended: Store  # [heads, rows, tokens, size]


class Span(NamedTuple):
    """Tokens of one prompt that have to be run. Positions are counted from the end of the common opening."""

    prompt: int
    start: int
    stop: int
    #: The prompt whose first `start` tokens are the same, so that their keys and values can be copied.
    copy_from: int | None = None


class SharedPrefixBatch:
    """A `Batch` for a model whose attention implementation has been set to `ATTENTION_NAME`."""

    logits: Tensor

    def __init__(self, model: Any, prompts: Sequence[Tokens], new_tokens: int) -> None:
        """Run the prompts, one for each row. At most `new_tokens` steps may follow."""
        self._model, self._capacity, self._steps = model, new_tokens, 0
        self._opening_length = opening_length(prompts)
        rests = [prompt[self._opening_length :] for prompt in prompts]
        self._lengths = torch.tensor([len(rest) for rest in rests], device=model.device)
        self._layers: list[Layer] = []
        last_logits: dict[int, Tensor] = {}
        for spans in _in_chunks(_spans(rests, self._opening_length)):
            last_logits |= self._prefill(spans, prompts[0], rests)
        self.logits = torch.stack([last_logits[index] for index in range(len(prompts))]).float()
        self._assign(torch.arange(len(prompts), device=model.device))

    def step(self, tokens: Tensor) -> None:
        positions = self._opening_length + self._lengths[self._prompt_of_row] + self._steps
        self._steps += 1
        self.logits = self._forward(self._attend_step, tokens[:, None], positions[:, None], 1)[:, 0].float()

    def select(self, rows: Tensor) -> Self:
        rows, chosen = rows.to(self.logits.device), copy.copy(self)

        def appended(store: Tensor) -> Tensor:
            fresh = store.new_empty(store.shape[0], len(rows), *store.shape[2:])
            fresh[:, :, : self._steps] = store[:, rows, : self._steps]
            return fresh

        chosen.logits = self.logits[rows]
        chosen._layers = [replace(layer, appended=layer.appended.map(appended)) for layer in self._layers]
        prompt_of_row = self._prompt_of_row[rows]
        used, renumbered = prompt_of_row.unique(return_inverse=True)
        if 2 * len(used) < len(self._lengths):  # every step would read the unused prompts too
            chosen._lengths, prompt_of_row = self._lengths[used], renumbered
            chosen._layers = [
                replace(layer, prompts=layer.prompts.map(lambda store: store[:, used])) for layer in chosen._layers
            ]
        chosen._assign(prompt_of_row)
        return chosen

    def _assign(self, prompt_of_row: Tensor) -> None:
        """Arrange the rows in a grid of [prompts, slots], so that one product serves all rows of all prompts."""
        counts = prompt_of_row.bincount(minlength=len(self._lengths))
        slots, order = int(counts.max()), prompt_of_row.argsort(stable=True)
        rank = order.argsort() - (counts.cumsum(0) - counts)[prompt_of_row]
        self._prompt_of_row, self._slot_of_row = prompt_of_row, prompt_of_row * slots + rank
        self._row_of_slot = order.new_zeros(len(counts) * slots)  # spare slots compute row 0 again, and are ignored
        self._row_of_slot[self._slot_of_row] = torch.arange(len(order), device=order.device)
        keys = self._layers[0].prompts.keys
        padding = torch.arange(keys.shape[2], device=keys.device) >= self._lengths[:, None, None]
        self._padding_bias = keys.new_zeros(padding.shape).masked_fill(padding, -torch.inf)

    @torch.no_grad()
    def _forward(self, attend: Callable[..., Tensor], tokens: Tensor, positions: Tensor, keep: int | Tensor) -> Tensor:
        layer_numbers, device = count(), self._model.device
        reset = _current_attention.set(lambda *states: attend(next(layer_numbers), *states))
        try:
            inputs = {"input_ids": tokens.to(device), "position_ids": positions.to(device)}
            return self._model(**inputs, use_cache=False, logits_to_keep=keep, return_dict=True).logits
        finally:
            _current_attention.reset(reset)

    def _prefill(self, spans: list[Span], first_prompt: Tokens, rests: list[Tokens]) -> dict[int, Tensor]:
        """Run the spans as one packed sequence. Return the last logits of each prompt that ends in them."""
        tokens: list[int] = []
        positions: list[int] = []
        ends: dict[int, int] = {}
        for prompt, start, stop, _ in spans:
            offset, source = (0, first_prompt) if prompt == OPENING else (self._opening_length, rests[prompt])
            tokens += source[start:stop]
            positions += range(offset + start, offset + stop)
            if prompt != OPENING and stop == len(source):
                ends[prompt] = len(tokens) - 1

        def attend(number: int, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
            new = Store(key[0], value[0])
            if number == len(self._layers):
                self._layers.append(self._empty_layer(new))
            outputs, first = [], 0
            for span in spans:
                here = slice(first, first := first + span.stop - span.start)
                keys, values = self._write(self._layers[number], span, Store(key[0, :, here], value[0, :, here]))
                outputs.append(_attend_causally(query[:, :, here], keys[None], values[None]))
            return torch.cat(outputs, 2).transpose(1, 2)

        keep = torch.tensor(list(ends.values()) or [0], device=self._model.device)
        logits = self._forward(attend, torch.tensor([tokens]), torch.tensor([positions]), keep)[0]
        return dict(zip(ends, logits, strict=False))

    def _empty_layer(self, like: Store) -> Layer:
        heads, prompts, longest = like.keys.shape[0], len(self._lengths), int(self._lengths.max())
        return Layer(
            like.map(lambda states: states.new_empty(heads, self._opening_length, states.shape[-1])),
            like.map(lambda states: states.new_zeros(heads, prompts, longest, states.shape[-1])),
            like.map(lambda states: states.new_empty(heads, prompts, self._capacity, states.shape[-1])),
        )

    @staticmethod
    def _write(layer: Layer, span: Span, new: Store) -> Store:
        """Store a span's keys and values. Return those of its prompt, from the first token to the span's last."""
        whole = []
        for opening, prompts, states in zip(layer.opening, layer.prompts, new, strict=True):
            if span.prompt == OPENING:
                opening[:, span.start : span.stop] = states
                whole.append(opening[:, : span.stop])
                continue
            if span.copy_from is not None:
                prompts[:, span.prompt, : span.start] = prompts[:, span.copy_from, : span.start]
            prompts[:, span.prompt, span.start : span.stop] = states
            whole.append(torch.cat([opening, prompts[:, span.prompt, : span.stop]], 1))
        return Store(*whole)

    def _attend_step(self, number: int, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        """Attend from one new token in each row. The states have shape [rows, heads, 1, size]."""
        layer, (rows, heads, _, size) = self._layers[number], key.shape
        layer.appended.keys[:, :, self._steps - 1] = key[:, :, 0].transpose(0, 1)
        layer.appended.values[:, :, self._steps - 1] = value[:, :, 0].transpose(0, 1)
        # The query heads that share a key head are treated as that many queries.
        queries = query.reshape(rows, heads, -1, size).transpose(0, 1).contiguous()
        group = queries.shape[2]

        parts = [_attend(queries, layer.appended.map(lambda store: store[:, :, : self._steps]))]
        in_grid = queries.index_select(1, self._row_of_slot).view(heads, len(self._lengths), -1, size)
        output, log_mass = (
            result.view(heads, -1, group, result.shape[-1]).index_select(1, self._slot_of_row)
            for result in _attend(in_grid, layer.prompts, self._padding_bias)
        )
        parts.append((output, log_mass))
        if self._opening_length:
            output, log_mass = _attend(queries.view(heads, -1, size), layer.opening)
            parts.append((output.view(heads, rows, group, -1), log_mass.view(heads, rows, group, 1)))

        shares = torch.stack([log_mass for _, log_mass in parts]).softmax(0).to(queries.dtype)
        merged = parts[0][0].mul_(shares[0])
        for (output, _), share in zip(parts[1:], shares[1:], strict=True):
            merged.addcmul_(output, share)
        return merged.transpose(0, 1).reshape(rows, 1, heads * group, -1)


def _attend(queries: Tensor, store: Store, bias: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """Attend to one store. Also return the log of the softmax's denominator, which weighs this store against others."""
    scores = (queries @ store.keys.mT).float()
    if bias is not None:
        scores += bias
    weights = scores.softmax(-1)
    log_mass = scores.amax(-1, keepdim=True) - weights.amax(-1, keepdim=True).log()
    return weights.to(queries.dtype) @ store.values, log_mass


def _attend_causally(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Attend from queries that belong to the last of the keys' positions."""
    new, total = queries.shape[2], keys.shape[2]
    mask = None if new == total else queries.new_ones(new, total, dtype=torch.bool).tril(total - new)
    return scaled_dot_product_attention(queries, keys, values, mask, is_causal=mask is None, scale=1, enable_gqa=True)


def opening_length(prompts: Sequence[Tokens]) -> int:
    """Count the first tokens that all prompts share. Each prompt keeps its last token, whose logits are needed."""
    return min(_shared_length(min(prompts), max(prompts)), min(map(len, prompts)) - 1)


def unshared_tokens(prompts: Sequence[Tokens]) -> int:
    """Count the tokens that have to be run for these prompts, besides their common opening."""
    opening = opening_length(prompts)
    return sum(span.stop - span.start for span in _spans([prompt[opening:] for prompt in prompts], 0))


def _shared_length(one: Tokens, other: Tokens) -> int:
    differences = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))


def _spans(rests: list[Tokens], opening: int) -> Iterator[Span]:
    """Yield what has to be run. In sorted order, a prompt shares the most with the one just before it."""
    order = sorted(range(len(rests)), key=rests.__getitem__)
    yield Span(OPENING, 0, opening)
    yield Span(order[0], 0, len(rests[order[0]]))
    for previous, prompt in pairwise(order):
        length = len(rests[prompt])
        yield Span(prompt, min(_shared_length(rests[previous], rests[prompt]), length - 1), length, previous)


def _in_chunks(spans: Iterator[Span]) -> Iterator[list[Span]]:
    chunk, room = list[Span](), PREFILL_TOKENS
    for span in spans:
        while span.start < span.stop:
            taken = min(room, span.stop - span.start)
            chunk.append(span._replace(stop=span.start + taken))
            span, room = span._replace(start=span.start + taken, copy_from=None), room - taken
            if not room:
                yield chunk
                chunk, room = [], PREFILL_TOKENS
    if chunk:
        yield chunk
