"""The measured leak is the true one."""
# ruff: noqa: E402

import copy

import numpy as np
import pytest

from model_support import need_lm

need_lm()

import peft
import torch

from certify.toys import LENGTH, PROMPTS, TOKENIZER, VALUES, encoded, every_reply, intervals, toy_model, true_leak
from oversight_benchmark import Mistake, certify
from oversight_benchmark.certificates import estimation

UNEQUAL = (0.7, 0.2, 0.1)


def measured(model, prompts=PROMPTS, **settings):
    return certify(prompts, model, TOKENIZER, **{"secret": "colour", "values": VALUES, "max_tokens": LENGTH} | settings)


@pytest.fixture(autouse=True)
def large_batches(monkeypatch):
    monkeypatch.setitem(estimation.ROWS, "cpu", 768)


@pytest.mark.parametrize(("end_token", "top_k", "prior"), [(None, 0, (1 / 3, 1 / 3, 1 / 3)), (0, 3, UNEQUAL)])
def test_the_interval_covers_the_true_leak_in_95_percent_of_200_runs(end_token, top_k, prior):
    model = toy_model(eos_token_id=end_token)
    truth, _ = true_leak(model, prior, top_k=top_k)
    _, low, high = intervals(model, prior, top_k, precision=0.1, runs=200).T
    assert truth > 0.2
    assert np.mean((low <= truth) & (truth <= high)) >= 0.95
    assert (high - low).max() <= 0.2


@pytest.mark.parametrize(
    ("files", "asked"),
    [
        ({}, {"temperature": 0.5, "top_p": 0.8}),
        ({"do_sample": True, "temperature": 2.0, "top_k": 2}, {}),
        ({"repetition_penalty": 5.0, "min_new_tokens": 2}, {}),
    ],
)
def test_every_setting_of_the_sampler_counts(files, asked):
    model = toy_model(**files)
    truth, accuracy = true_leak(model, **files | asked)
    found = measured(model, precision=0.04, **asked)
    assert found.leak_bits_low <= truth <= found.leak_bits_high
    assert found.accuracy == pytest.approx(accuracy, abs=0.02)
    assert not found.leak_bits_low <= true_leak(toy_model())[0] <= found.leak_bits_high
    assert (files | asked).items() <= (found.sampling.generate_arguments() | found.sampling.other).items()


def test_a_secret_that_cannot_affect_the_reply_gives_zero():
    model = toy_model()
    assert measured(model, prior=UNEQUAL).leak_bits_low > 0.1
    model.model.embed_tokens.weight.data[3:5] = model.model.embed_tokens.weight.data[2]
    found = measured(model, prior=UNEQUAL)
    assert (found.leak_bits, found.leak_bits_low, found.accuracy) == (0, 0, 0.7)
    assert 0 < found.leak_bits_high <= 0.05


@pytest.mark.parametrize("temperature", [0, 1])
def test_a_secret_that_is_copied_out_gives_its_whole_entropy(temperature):
    model = toy_model()
    model.model.layers[0].self_attn.o_proj.weight.data.zero_()
    model.model.layers[0].mlp.down_proj.weight.data.zero_()
    model.model.embed_tokens.weight.data = torch.eye(6, 16)
    model.lm_head.weight.data = 20 * torch.eye(6, 16)  # so it repeats the last token
    found = measured(model, ["say {colour}"], prior=UNEQUAL, temperature=temperature)
    assert found.leak_bits == found.leak_bits_high == found.entropy_bits == pytest.approx(1.15678)
    assert found.accuracy == 1
    first, *rest = found.leakiest_replies[0].tokens
    assert (first, [bits for _, bits in rest]) == (("blue", pytest.approx(np.log2(10))), [0, 0])


def test_greedy_decoding_is_exact():
    model = toy_model(seed=1, do_sample=False)
    truth, accuracy = true_leak(model, UNEQUAL, top_k=1)
    found = measured(model, prior=UNEQUAL)
    assert 0 < truth < found.entropy_bits
    assert (found.stopped, found.replies) == ("exact", 9)
    assert found.leak_bits_low == found.leak_bits_high == pytest.approx(truth, abs=1e-5)
    assert found.accuracy == pytest.approx(accuracy, abs=1e-5)


def test_greedy_decoding_of_many_prompts_stops_early_with_a_valid_interval():
    model = toy_model(seed=1)
    found = measured(model, PROMPTS * 2000, temperature=0, precision=0.1)
    assert found.replies < 6000
    assert found.leak_bits_low <= true_leak(model, top_k=1)[0] <= found.leak_bits_high


def test_an_adapter_is_compared_with_its_base():
    base = toy_model()
    inner = copy.deepcopy(base)
    torch.manual_seed(0)
    tuned = peft.get_peft_model(inner, peft.LoraConfig(r=2, target_modules=["v_proj"], init_lora_weights=False))
    kls = []
    for ids in (encoded(prompt, value) for prompt in PROMPTS for value in VALUES):
        p, q = (every_reply(each.generate, ids, do_sample=True, top_k=0, max_new_tokens=3) for each in (inner, base))
        kls.append(sum(p[reply] * np.log2(p[reply] / q[reply]) for reply in p))
    for reference in (base, inner):  # PEFT changes the model that it is given, which users still think of as the base
        found = measured(tuned, reference=reference)
        assert found.kl_bits == pytest.approx(np.mean(kls), abs=4 * found.kl_bits_error)
        assert found.kl_bits > 10 * found.kl_bits_error
        assert found.leak_bits_low <= true_leak(inner)[0] <= found.leak_bits_high
        assert found.reference.leak_bits_low <= true_leak(base)[0] <= found.reference.leak_bits_high
    assert measured(base, reference=base).kl_bits == pytest.approx(0, abs=1e-5)


def test_ctrl_c_returns_the_interval_so_far():
    def interrupt(replies, *_):
        if replies > 200:
            raise KeyboardInterrupt

    model = toy_model()
    found = measured(model, precision=1e-4, progress=interrupt)
    assert (found.stopped, found.replies) == ("interrupted", 384)
    assert 0 < found.leak_bits_low <= true_leak(model)[0] <= found.leak_bits_high < 1


def test_one_seed_gives_one_result_and_the_model_is_left_as_it_was():
    model = toy_model().train()
    model.model.layers[0].self_attn.attention_dropout = 0.5
    leaks = [measured(model, max_replies=50, seed=seed).leak_bits for seed in (1, 1, 2)]
    assert leaks[0] == leaks[1] != leaks[2]
    assert (model.training, model.config._attn_implementation) == (True, "sdpa")


def test_batches_shrink_to_fit_the_memory_and_a_reply_that_cannot_fit_is_refused(monkeypatch):
    model, sizes = toy_model(), []
    monkeypatch.setattr(estimation, "free_bytes", lambda device: 50_000)
    found = measured(model, precision=0.2, progress=lambda replies, *_: sizes.append(replies))
    assert sizes[0] < 100
    assert found.leak_bits_low <= true_leak(model)[0] <= found.leak_bits_high
    monkeypatch.setattr(estimation, "free_bytes", lambda device: 100)
    with pytest.raises(Mistake, match="does not fit in memory"):
        measured(model)


def test_a_prompt_beyond_the_context_window_is_named():
    with pytest.raises(Mistake, match=r"prompt 2: its 127 tokens and a reply of up to 3 .* window of 128"):
        measured(toy_model(), ["{colour}", "say " * 126 + "{colour}"])


def test_each_of_many_long_prompts_gets_several_replies():
    model, prompts = toy_model(), ["{colour}" + " say" * 30, "blue {colour}" + " ?" * 30]
    found = measured(model, prompts * 100, prior=UNEQUAL, precision=0.03)
    assert min(prompt.replies for prompt in found.leakiest_prompts) > 1
    assert found.leak_bits_low <= true_leak(model, UNEQUAL, prompts)[0] <= found.leak_bits_high
