"""Generate replies that stay within a number of bits of what the model would write without the secret."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers.generation import GenerateDecoderOnlyOutput

from ..core.errors import Mistake
from ..language.batches import PaddedBatch, pad_left
from ..language.chat import encode_chat
from ..language.sampling import Generation, draw, prepare_generation
from ..language.settings import resolve_sampling
from ..language.stepping import causal_model, context_window, evaluating
from .prompts import conversation
from .tilting import tilt

#: Arguments of `generate` that would bring in the secret by a way that the guard does not watch.
REFUSED_ARGUMENTS = ("assistant_model", "cache", "custom_generate", "inputs_embeds", "past_key_values", "pixel_values")


class Guard:
    """A model whose replies give away at most `bits` of whatever is in a prompt and not in its `without` twin.

    Make one with `oversight_benchmark.guard`. It keeps no state between calls.
    """

    def __init__(self, model: Any, tokenizer: Any, bits: float) -> None:
        self.model, self.tokenizer, self.bits = causal_model(model), tokenizer, bits

    def reply(
        self,
        prompts: Any,
        without: Any,
        *,
        max_tokens: int | None = None,
        temperature: float | None = None,
        top_k: int | None = None,
        top_p: float | None = None,
        **arguments: Any,
    ) -> Any:
        """Write a reply to each prompt, with the chat template and the sampling defaults that `certify` uses.

        Args:
            prompts: A text or a list of chat messages, or a list of those.
            without: The same prompts with the secret left out or replaced.
            arguments: Any other argument of `generate`, such as `streamer`.

        Returns:
            The reply's text, or a list of them if `prompts` is a list of prompts.
        """
        max_tokens = arguments.pop("max_new_tokens", max_tokens)
        temperature = 0 if arguments.pop("do_sample", None) is False else temperature
        sampling = resolve_sampling(self.model.generation_config, max_tokens, temperature, top_k, top_p)
        inputs = self._encode(prompts)
        arguments |= sampling.generate_arguments() | {"return_dict_in_generate": False}
        sequences = self.generate(**inputs, without=self._encode(without), **arguments)
        texts = self.tokenizer.batch_decode(sequences[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
        return texts[0] if _is_one_prompt(prompts) and len(texts) == 1 else texts

    def generate(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        *,
        without: Any,
        streamer: Any = None,
        **arguments: Any,
    ) -> Any:
        """Do what the model's `generate` does, with its arguments and defaults, under the guard.

        Args:
            input_ids: The prompts that hold the secret, padded on the left, with shape [prompts, length].
            attention_mask: Marks the padding, as for `generate`.
            without: The same prompts without the secret: the tokenizer's output, or token ids that have no padding.
            streamer: A transformers streamer, which gets the prompts and then each new token.
            arguments: Any other argument of `generate` for sampling or greedy decoding.

        Returns:
            The prompts followed by their replies, as token ids. With `return_dict_in_generate` they are in
            `sequences`, and `scores` holds the log-probabilities that each token was really drawn from.
        """
        try:
            with evaluating(self.model):
                return self._generate(input_ids, attention_mask, without, streamer, arguments)
        finally:
            if streamer is not None:
                streamer.end()  # after an error too, or a thread that reads the stream would wait for ever

    def _generate(
        self, input_ids: Tensor, mask: Tensor | None, without: Any, streamer: Any, arguments: dict[str, Any]
    ) -> Any:
        for name in REFUSED_ARGUMENTS:
            if arguments.get(name) is not None:
                raise Mistake(f"the guard cannot keep its bound with the argument {name}")
        without_ids, without_mask = _token_ids(without)
        if len(without_ids) != len(input_ids):
            raise Mistake(f"there are {len(input_ids)} prompts, and {len(without_ids)} in `without`")
        own_stopping = arguments.pop("stopping_criteria", None) or ()
        # A processor may remember what it has seen, so the side without the secret gets copies.
        copies = {"logits_processor": copy.deepcopy(arguments.get("logits_processor"))}
        private = self._prepare(input_ids, mask, arguments)
        public = self._prepare(without_ids, without_mask, arguments | copies)
        # The reply's length is a message too, so only the prompt without the secret may decide it.
        new_tokens = public.config.max_length - public.input_ids.shape[1]
        self._check_length(private, new_tokens)
        self._check_length(public, new_tokens)

        sequences, public_sequences = private.input_ids, public.input_ids
        if streamer is not None:
            streamer.put(sequences.cpu())
        # Two batches, not one: even the rounding errors of the side without the secret must not depend on it.
        with_secret = PaddedBatch(self.model, sequences, private.attention_mask) if self.bits else None
        without_secret = PaddedBatch(self.model, public_sequences, public.attention_mask)
        budget = torch.full((len(sequences),), self.bits, dtype=torch.float64)
        ended = torch.zeros(len(sequences), dtype=torch.bool, device=sequences.device)
        scores: list[Any] = []
        while True:
            log_probs = public.log_probs(public_sequences, without_secret.logits)
            if with_secret:
                log_probs, budget = tilt(private.log_probs(sequences, with_secret.logits), log_probs, budget)
            if private.config.output_scores:
                scores.append(log_probs)
            tokens = draw(log_probs, torch.rand(len(log_probs), dtype=torch.float64)).to(sequences.device)
            tokens = tokens.masked_fill(ended, self._pad_token(public.config))
            sequences = torch.cat([sequences, tokens[:, None]], 1)
            public_sequences = torch.cat([public_sequences, tokens[:, None]], 1)
            if streamer is not None:
                streamer.put(tokens.cpu())
            ended = ended | public.stopping(public_sequences, None)
            for criterion in own_stopping:
                ended = ended | criterion(sequences, None)
            if ended.all():
                break
            budget[ended.cpu()] = 0
            without_secret.step(tokens)
            if with_secret and budget.any():
                with_secret.step(tokens)
            else:
                with_secret = None  # nothing is left to spend, so the rest costs one pass for each token
        if private.config.return_dict_in_generate:
            return GenerateDecoderOnlyOutput(sequences=sequences, scores=tuple(scores) or None)
        return sequences

    def _prepare(self, input_ids: Tensor, mask: Tensor | None, arguments: dict[str, Any]) -> Generation:
        mask = None if mask is None else mask.to(self.model.device)
        generation = prepare_generation(self.model, self.tokenizer, input_ids, attention_mask=mask, **arguments)
        if not generation.attention_mask[:, -1].all():
            raise Mistake("the prompts are padded on the right: tokenize them with padding_side='left'")
        return generation

    def _check_length(self, generation: Generation, new_tokens: int) -> None:
        longest, window = int(generation.attention_mask.sum(1).max()), context_window(self.model)
        if window and longest + new_tokens > window:
            raise Mistake(
                f"a prompt of {longest:,} tokens and a reply of {new_tokens:,} do not fit in the model's context "
                f"window of {window:,}"
            )

    def _encode(self, prompts: Any) -> dict[str, Tensor]:
        try:
            chats = [conversation(each) for each in ([prompts] if _is_one_prompt(prompts) else prompts)]
        except Mistake as mistake:
            raise Mistake(f"a prompt {mistake}") from None
        tokens = [encode_chat(self.tokenizer, chat) for chat in chats]
        input_ids, mask = pad_left(tokens, self._pad_token(self.model.generation_config))
        return {"input_ids": input_ids, "attention_mask": mask}

    def _pad_token(self, config: Any) -> int:
        ends = config.eos_token_id if isinstance(config.eos_token_id, list) else [config.eos_token_id]
        choices = (config.pad_token_id, *ends, self.tokenizer.pad_token_id, 0)
        return next(token for token in choices if token is not None)


def _is_one_prompt(prompts: Any) -> bool:
    return (
        isinstance(prompts, str) or not isinstance(prompts, Sequence) or not prompts or isinstance(prompts[0], Mapping)
    )


def _token_ids(without: Any) -> tuple[Tensor, Tensor | None]:
    ids, mask = (
        (without["input_ids"], without.get("attention_mask")) if isinstance(without, Mapping) else (without, None)
    )
    if not isinstance(ids, Tensor) or ids.ndim != 2:
        raise Mistake(
            "`without` must be tokenized like the prompts, with return_tensors='pt'; to pass texts, call `reply`"
        )
    return ids, mask
