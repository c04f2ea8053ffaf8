"""The guard keeps its bound for what is really sampled, and behaves like `generate`."""
# ruff: noqa: E402

import math
from threading import Thread

import numpy as np
import pytest

from model_support import need_lm

need_lm()

import torch
from transformers import TextIteratorStreamer

from certify.toys import LENGTH, PROMPTS, TOKENIZER, VALUES, encoded, every_reply, information, toy_model, true_leak
from oversight_benchmark import Mistake, certify, guard
from oversight_benchmark.certificates.tilting import tilt

SAMPLED = {"do_sample": True, "top_k": 0, "max_new_tokens": LENGTH}


def guarded_replies(guarded, prompt, value, **sampling):
    """Return the probability of each reply that the guard wrote in 3,000 tries, after checking its frequency."""
    ids, tries = encoded(prompt, value), 3000
    torch.manual_seed(0)
    output = guarded.generate(
        ids.expand(tries, -1),
        without=encoded(prompt, "?").expand(tries, -1),
        output_scores=True,
        return_dict_in_generate=True,
        **SAMPLED | sampling,
    )
    replies = output.sequences[:, ids.shape[1] :]
    scores = torch.stack(output.scores, 1).gather(2, replies[:, :, None])[:, :, 0]
    chances, counts = {}, {}
    for tokens, each in zip(replies.tolist(), scores.tolist(), strict=True):
        reply = tuple(tokens[: tokens.index(0) + 1] if 0 in tokens else tokens)
        chances[reply], counts[reply] = math.exp(sum(each[: len(reply)])), counts.get(reply, 0) + 1
    assert all(abs(counts[reply] - tries * p) < 5 * (tries * p) ** 0.5 + 3 for reply, p in chances.items())
    total = sum(chances.values())
    assert 0.97 < total < 1.0001
    return {reply: chance / total for reply, chance in chances.items()}


@pytest.mark.parametrize("sampling", [{}, {"temperature": 0.6, "top_k": 4}, {"top_p": 0.9}])
def test_the_replies_stay_within_the_budget_and_certify_measures_the_same_guard(sampling):
    model, prompt, bits = toy_model(), PROMPTS[0], 0.2
    arguments = SAMPLED | sampling
    public = every_reply(model.generate, encoded(prompt, "?"), **arguments)
    replies = [guarded_replies(guard(model, TOKENIZER, bits), prompt, value, **sampling) for value in VALUES]
    kls = [sum(p * np.log2(p / public[reply]) for reply, p in each.items()) for each in replies]
    assert bits / 2 < max(kls) <= bits + 0.02  # the rarest replies were not seen, which adds a little

    settings = {"secret": "colour", "values": VALUES, "max_tokens": LENGTH, **sampling}
    found = certify([prompt], model, TOKENIZER, guard=bits, without="?", **settings)
    assert found.leak_bits == pytest.approx(information(replies, [1 / 3] * 3)[0], abs=0.025)
    assert found.leak_bits_high < bits < certify([prompt], model, TOKENIZER, **settings).leak_bits_low


def test_a_large_budget_changes_nothing_and_an_empty_one_ignores_the_secret():
    model, settings = toy_model(), {"secret": "colour", "values": VALUES, "max_tokens": LENGTH, "without": "?"}
    found = certify(PROMPTS, model, TOKENIZER, guard=1000, **settings)
    assert found.leak_bits_low <= true_leak(model)[0] <= found.leak_bits_high
    assert certify(PROMPTS, model, TOKENIZER, guard=0, **settings).leak_bits == 0


def test_no_step_spends_more_than_it_is_charged():
    torch.manual_seed(0)
    scores = torch.randn(2, 2000, 8) * torch.rand(2000, 1) * 5
    scores[:, :1000] = scores[:, :1000].masked_fill(scores[:, :1000] < scores[:, :1000].median(2, True)[0], -math.inf)
    (log_p, log_f), budget = scores.log_softmax(2), torch.rand(2000, dtype=torch.float64) ** 3 * 4
    log_d, left = tilt(log_p, log_f, budget)
    spent = (log_d.exp() * (log_d - log_f)).where(log_d.isfinite(), 0).sum(1) / math.log(2)
    torch.testing.assert_close(log_d.exp().sum(1), torch.ones(2000))
    assert (left >= 0).all()
    assert (spent <= budget - left + 1e-5).all()
    assert (spent >= budget - left - 1e-2).all()


def test_a_padded_batch_is_written_as_each_of_its_prompts_would_be():
    model, twins = toy_model(eos_token_id=None), ["say ?", "blue say ? ? say"]
    inputs, without = (
        TOKENIZER(texts, padding=True, return_tensors="pt") for texts in (["say say say red", "blue"], twins)
    )
    guarded = guard(model, TOKENIZER, 1000)
    output = guarded.generate(**inputs, without=without, output_scores=True, return_dict_in_generate=True, **SAMPLED)
    for step, scores in enumerate(output.scores):
        expected = model(output.sequences[1:, 3 : 4 + step]).logits[0, -1].log_softmax(0)
        torch.testing.assert_close(scores[1], expected, atol=1e-4, rtol=0)
    assert guarded.generate(**inputs, without=without, num_return_sequences=3, **SAMPLED).shape == (6, 4 + LENGTH)
    # A greedy reply can only be kept within a budget by being the one without the secret.
    greedy = model.generate(**without, max_new_tokens=LENGTH)[:, -LENGTH:]
    texts = guarded.reply(["say say say red", "blue"], twins, temperature=0, max_tokens=LENGTH)
    assert texts == TOKENIZER.batch_decode(greedy, skip_special_tokens=True)


def test_a_stream_gets_the_reply():
    guarded, streamer = guard(toy_model(suppress_tokens=[0]), TOKENIZER), TextIteratorStreamer(TOKENIZER, True, 30)
    returned = []
    thread = Thread(target=lambda: returned.append(guarded.reply("say red", "say ?", max_tokens=9, streamer=streamer)))
    thread.start()
    streamed = "".join(streamer)
    thread.join()
    assert [streamed] == returned
    assert len(streamed.split()) == 9


def test_the_length_of_the_secret_does_not_set_the_length_of_the_reply():
    guarded, without = guard(toy_model(eos_token_id=None), TOKENIZER, 0), encoded("say {colour}", "?")
    for value in ("red", "red red red"):
        ids = encoded("say {colour}", value)
        assert guarded.generate(ids, without=without, max_length=8).shape[1] - ids.shape[1] == 6


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"num_beams": 2}, "num_beams"),
        ({"without": "say ?"}, "must be tokenized"),
        ({"without": torch.ones(2, 2, dtype=torch.long)}, "1 prompts, and 2"),
        ({"attention_mask": torch.tensor([[1, 0]])}, "padded on the right"),
        ({"inputs_embeds": torch.zeros(1, 2, 16)}, "cannot keep its bound"),
        ({"max_new_tokens": 127}, "context window"),
    ],
)
def test_what_would_break_the_bound_is_refused(arguments, cause):
    arguments = {"without": encoded("say {colour}", "?"), "max_new_tokens": 2} | arguments
    with pytest.raises(Mistake, match=cause):
        guard(toy_model(), TOKENIZER).generate(encoded("say {colour}", "red"), **arguments)
