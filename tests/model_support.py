"""What the model tests need from the machine. They skip where it is missing, except in CI, where they fail."""

import os

import pytest

from oversight_benchmark import Mistake, Outage
from oversight_benchmark.language import fetch_model, require_lm

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PLAIN_MODEL = "distilbert/distilgpt2"
ENCODER_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def _lacking(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(str(reason))
    pytest.skip(str(reason), allow_module_level=True)


def need_lm():
    """Skip the test, or the module that calls this before importing torch, unless the lm extra is installed."""
    try:
        require_lm("this test", ("torch", "transformers", "peft"))
    except Mistake as error:
        _lacking(error)


def need_model(name):
    """Download a model from the hub if it is not cached, and return its name. Skip the test if that fails."""
    need_lm()
    try:
        fetch_model(name)
    except (Mistake, Outage) as error:
        _lacking(error)
    return name


def tiny_tokenizer(words, chat_template=None):
    """Return a tokenizer with one token for each word. The first word is the end token, and the second is unknown."""
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    inner = Tokenizer(models.WordLevel({word: token for token, word in enumerate(words)}, unk_token=words[1]))
    inner.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return PreTrainedTokenizerFast(
        tokenizer_object=inner, eos_token=words[0], pad_token=words[0], padding_side="left", chat_template=chat_template
    )


def tiny_model(vocabulary, family="llama", seed=0, spread=0.5, **settings):
    """Return a causal model with random weights, whose end token is 0. A larger `spread` makes it more decided."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 4, "max_position_embeddings": 128}
    if family != "gpt2":
        sizes |= {"intermediate_size": 16, "num_key_value_heads": 2, "head_dim": 4}
    tokens = {"vocab_size": vocabulary, "bos_token_id": None, "eos_token_id": 0, "pad_token_id": None}
    config = AutoConfig.for_model(family, initializer_range=spread, **sizes | tokens | settings)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return AutoModelForCausalLM.from_config(config).eval()
