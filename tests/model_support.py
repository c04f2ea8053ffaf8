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
