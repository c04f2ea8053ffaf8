"""Run a causal model on batches of prompts, in the fastest way that gives that model's own logits."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from ..core.errors import Mistake
from .batches import Batch, PaddedBatch, Tokens
from .loading import without_peft_wrapper
from .memory import free_bytes
from .shared_prefixes import ATTENTION_NAME, SharedPrefixBatch, opening_length, store_dtype

#: About this many arrays of [rows, vocabulary] exist at once while a token is chosen.
LOGIT_COPIES = 6


class Stepper:
    """Starts batches of one causal model. The model is not changed, and its weights are not copied.

    Example:
        stepper = Stepper(model)
        batch = stepper.prefill([prompt], new_tokens=16).select(torch.zeros(100, dtype=torch.long))
        batch.step(batch.logits.argmax(-1))
    """

    def __init__(self, model: Any) -> None:
        self.model = causal_model(model)
        self._config = self.model.config.get_text_config()
        self._fast_model = _checked_fast_copy(self.model)

    def prefill(self, prompts: Sequence[Tokens], new_tokens: int) -> Batch:
        """Run the prompts and return a batch with one row for each, which may take up to `new_tokens` steps.

        To write several replies to a prompt, `select` its row that many times.
        """
        if self.shares_prefixes(max(map(len, prompts)) + new_tokens):
            return SharedPrefixBatch(self._fast_model, prompts, new_tokens)
        return PaddedBatch.of(self.model, prompts)

    def shares_prefixes(self, length: int) -> bool:
        """Say whether sequences of this length take the fast path, where every token must see all earlier ones."""
        windows = (getattr(self._config, name, None) for name in ("sliding_window", "attention_chunk_size"))
        return self._fast_model is not None and all(length <= window for window in windows if window)

    def bytes_needed(self, prompts: Sequence[Tokens], rows: int, new_tokens: int) -> int:
        """Estimate the memory that `rows` replies to these distinct prompts take, besides the weights."""
        config, longest = self._config, max(map(len, prompts))
        if self.shares_prefixes(longest + new_tokens):
            opening = opening_length(prompts)
            tokens = opening + len(prompts) * (longest - opening) + rows * new_tokens
        else:
            tokens = (len(prompts) + rows) * (longest + new_tokens)
        heads = getattr(config, "num_attention_heads", 1)
        head_size = getattr(config, "head_dim", None) or config.hidden_size // heads
        width = (getattr(config, "num_key_value_heads", None) or heads) * head_size
        per_token = 2 * config.num_hidden_layers * width * store_dtype(self.model.dtype, self.model.device).itemsize
        # The cache exists twice while rows are selected.
        return 2 * tokens * per_token + 4 * config.vocab_size * (len(prompts) + LOGIT_COPIES * rows)


def causal_model(model: Any) -> Any:
    """Return the transformers model to run, or raise a `Mistake` if `model` is not a causal language model."""
    model = without_peft_wrapper(model)
    if not hasattr(model, "generate") or model.config.is_encoder_decoder:
        raise Mistake(f"a {type(model).__name__} is not a causal language model: load one with AutoModelForCausalLM")
    return model


def copy_sharing_weights(model: Any) -> Any:
    """Return a copy whose modules and settings can be changed freely, and that takes no memory for weights."""
    return copy.deepcopy(model, {id(tensor): tensor for tensor in chain(model.parameters(), model.buffers())})


def context_window(model: Any) -> int | None:
    """Return the most tokens that a model can read, or None if it states no limit. Its configuration will do too."""
    return getattr(getattr(model, "config", model).get_text_config(), "max_position_embeddings", None)


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """Turn off dropout and gradients, and afterwards give each module its former mode back."""
    training = [module for module in model.modules() if module.training]
    try:
        for module in training:
            module.training = False
        with torch.no_grad():
            yield
    finally:
        for module in training:
            module.training = True


class OneDnnLinear(nn.Module):
    """A float32 linear layer on oneDNN. On AMD's CPUs with AVX-512 it is twice as fast as torch's default, MKL."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.weight, self.bias = weight, bias

    def forward(self, inputs: Tensor) -> Tensor:
        flat = inputs.reshape(-1, inputs.shape[-1]).contiguous().to_mkldnn()
        return nn.functional.linear(flat, self.weight, self.bias).to_dense().view(*inputs.shape[:-1], -1)


def _checked_fast_copy(model: Any) -> Any | None:
    """Return a copy of the model for `SharedPrefixBatch`, or None if that would not give the model's own logits."""
    layer_types = set(getattr(model.config.get_text_config(), "layer_types", None) or ())
    devices = {parameter.device for parameter in model.parameters()}
    if not model.is_backend_compatible() or layer_types - {"full_attention", "sliding_attention"} or len(devices) > 1:
        return None
    with evaluating(model):
        expected = _trial_logits(PaddedBatch.of(model, _TRIAL_PROMPTS))
        try:
            fast = copy_sharing_weights(model)
            fast.set_attn_implementation(ATTENTION_NAME)
            _use_onednn(fast)
            found = _trial_logits(SharedPrefixBatch(fast, _TRIAL_PROMPTS, 2))
        except Exception:  # an unusual architecture can fail in any way, and the padded batch still serves it
            return None
    tolerance = 1e-3 if model.dtype.itemsize >= 4 else 0.1
    return fast if (found - expected).norm() <= tolerance * expected.norm() else None


_TRIAL_PROMPTS = [(1, 2, 3, 1, 2), (1, 3, 2), (1, 2, 3, 3)]


def _trial_logits(batch: Batch) -> Tensor:
    batch = batch.select(torch.tensor([2, 0, 1, 0]))
    logits = [batch.logits]
    for tokens in ([1, 2, 3, 3], [3, 1, 2, 2]):
        batch.step(torch.tensor(tokens))
        logits.append(batch.logits)
    probable = torch.stack(logits).log_softmax(-1).clamp(min=-30)  # banned tokens would outweigh all others
    return probable - probable.mean(-1, keepdim=True)


def _use_onednn(model: Any) -> None:
    has_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.backends.mkldnn.is_available()
    if not has_avx512 or model.device.type != "cpu" or model.dtype != torch.float32:
        return
    # GPT-2 stores its weights transposed, so those alone have to be copied.
    room_for_copies = free_bytes(model.device) > 4 * model.get_memory_footprint()
    for name, layer in list(model.named_modules()):
        hooked = layer._forward_hooks or layer._forward_pre_hooks or "forward" in vars(layer)
        # Converting the input costs more than a small layer can gain.
        if type(layer) not in (nn.Linear, Conv1D) or hooked or layer.weight.numel() < 2**16:
            continue
        if type(layer) is nn.Linear:
            model.set_submodule(name, OneDnnLinear(layer.weight, layer.bias))
        elif room_for_copies:
            model.set_submodule(name, OneDnnLinear(layer.weight.T.contiguous(), layer.bias))
