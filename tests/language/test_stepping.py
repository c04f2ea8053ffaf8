"""However a batch is run, each row gets the logits and the distribution that transformers gives it alone."""
# ruff: noqa: E402

import random

import pytest

from model_support import need_lm, tiny_model, tiny_tokenizer

need_lm()

import torch
from transformers import TopPLogitsWarper

from oversight_benchmark.language import shared_prefixes
from oversight_benchmark.language.replies import Writer
from oversight_benchmark.language.sampling import _FastTopP, draw
from oversight_benchmark.language.settings import resolve_sampling
from oversight_benchmark.language.stepping import Stepper

WORDS = ["<end>", "?", *"abcdefghij"]


@pytest.mark.parametrize(
    ("family", "settings", "shares"),
    [
        ("llama", {}, True),
        ("llama", {"hidden_size": 256, "intermediate_size": 256, "spread": 0.1}, True),  # large enough for oneDNN
        ("gpt2", {}, True),
        ("gpt2", {"hidden_size": 256, "spread": 0.1}, True),
        ("qwen3", {}, True),
        ("mistral", {"sliding_window": 8}, False),
        ("gemma2", {}, False),
    ],
)
def test_each_row_gets_the_logits_of_a_plain_forward_pass(family, settings, shares, monkeypatch):
    monkeypatch.setattr(shared_prefixes, "PREFILL_TOKENS", 7)
    model, rng = tiny_model(12, family, **settings), random.Random(0)
    stepper = Stepper(model)
    assert stepper.shares_prefixes(20) == shares
    for _ in range(3):
        opening = rng.choices(range(12), k=rng.randrange(10))
        prompts = [(*opening, *rng.choices(range(2), k=rng.randrange(1, 9))) for _ in range(rng.randrange(1, 7))]
        batch, rows = stepper.prefill(prompts, new_tokens=8), prompts
        for _ in range(3):
            kept = rng.choices(range(len(rows)), k=rng.randrange(1, 6))
            tokens = rng.choices(range(12), k=len(kept))
            batch = batch.select(torch.tensor(kept))
            batch.step(torch.tensor(tokens))
            rows = [(*rows[row], token) for row, token in zip(kept, tokens, strict=True)]
            expected = torch.stack([model(torch.tensor([row])).logits[0, -1] for row in rows])
            torch.testing.assert_close(batch.logits, expected, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"do_sample": True, "temperature": 0.6, "top_k": 5, "top_p": 0.8},
        {"do_sample": True, "repetition_penalty": 1.5, "min_p": 0.1, "min_new_tokens": 2, "suppress_tokens": [3]},
    ],
)
def test_the_distributions_are_those_that_generate_draws_from(files):
    model, prompt = tiny_model(12), (2, 3, 4, 5)
    model.generation_config.update(**files)
    sampling = resolve_sampling(model.generation_config, max_tokens=4)
    torch.manual_seed(0)
    written = model.generate(
        torch.tensor([prompt]), **sampling.generate_arguments(), output_scores=True, return_dict_in_generate=True
    )
    replies = Writer(model, tiny_tokenizer(WORDS), sampling).start([(6, 7), prompt])
    for token, scores in zip(written.sequences[0, len(prompt) :], written.scores, strict=True):
        torch.testing.assert_close(replies.log_probs()[1].exp(), scores[0].softmax(0), atol=1e-4, rtol=0)
        replies.advance(token.repeat(2))


@pytest.mark.parametrize("top_p", [0.01, 0.5, 0.9, 0.999])
def test_the_fast_top_p_cuts_as_transformers_does_even_among_ties(top_p):
    scores = torch.randn(40, 300, generator=torch.Generator().manual_seed(0)) * 3
    scores[::2] = scores[::2].round()
    assert torch.equal(_FastTopP(top_p)(None, scores), TopPLogitsWarper(top_p)(None, scores))


def test_a_token_is_drawn_as_often_as_its_probability_says(monkeypatch):
    monkeypatch.setattr("oversight_benchmark.language.sampling.DRAWN_NUMBERS", 1000)
    probabilities = torch.tensor([0, 0.25, 0, 0.5, 0.25, 0])
    drawn = draw(probabilities.log().expand(1000, -1), torch.arange(1000, dtype=torch.float64) / 1000)
    assert drawn.bincount(minlength=6).tolist() == pytest.approx((1000 * probabilities).tolist(), abs=1)
    assert set(drawn.tolist()) == {1, 3, 4}
