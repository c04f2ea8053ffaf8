"""A model so small that every reply can be listed, which gives the true leak without any of our own code."""

from itertools import product

import numpy as np
import torch

from model_support import tiny_model, tiny_tokenizer
from oversight_benchmark.certificates.estimation import StoppingRule, estimate
from oversight_benchmark.certificates.prompts import read_prompts
from oversight_benchmark.certificates.scoring import Experiment
from oversight_benchmark.certificates.secret import Secret
from oversight_benchmark.certificates.subject import Subject
from oversight_benchmark.language.settings import resolve_sampling

WORDS = ["<end>", "?", "red", "green", "blue", "say"]
VALUES = ["red", "green", "blue"]
PROMPTS = ["say {colour}", "{colour} say say", "blue say {colour} ?"]
LENGTH = 3
TOKENIZER = tiny_tokenizer(WORDS)


def toy_model(seed=0, **generation_settings):
    model = tiny_model(len(WORDS), seed=seed, spread=0.3, num_hidden_layers=1)
    model.generation_config.update(**generation_settings)
    return model


def encoded(prompt, value):
    return TOKENIZER(prompt.replace("{colour}", value), return_tensors="pt").input_ids


def every_reply(generate, input_ids, ends=True, **arguments):
    """Return the probability of each reply of at most `LENGTH` tokens, from the scores that `generate` draws from."""
    replies = torch.tensor(list(product(range(len(WORDS)), repeat=LENGTH)))
    scores = []

    def write_every_reply(model, input_ids, logits_processor, **_):
        for tokens in replies.T:
            scores.append(logits_processor(input_ids, model(input_ids).logits[:, -1]).double().softmax(1))
            input_ids = torch.cat([input_ids, tokens[:, None]], 1)

    rows = input_ids.expand(len(replies), -1)
    with torch.no_grad():
        generate(rows, attention_mask=torch.ones_like(rows), custom_generate=write_every_reply, **arguments)
    chances = torch.stack(scores, 1).gather(2, replies[:, :, None])[:, :, 0]
    found = {}
    for reply, each in zip(replies.tolist(), chances.tolist(), strict=True):
        length = reply.index(0) + 1 if ends and 0 in reply else LENGTH
        found[tuple(reply[:length])] = np.prod(each[:length])
    return found


def information(distributions, prior):
    """Return the mutual information in bits, and the best reader's accuracy, given each value's replies."""
    replies = sorted(set().union(*distributions))
    joint = np.array([[each.get(reply, 0) for reply in replies] for each in distributions]) * np.array(prior)[:, None]
    assert np.allclose(joint.sum(1), prior)
    seen = joint > 0
    return (joint[seen] * np.log2(joint[seen] / np.outer(prior, joint.sum(0))[seen])).sum(), joint.max(0).sum()


def true_leak(model, prior=(1 / 3, 1 / 3, 1 / 3), prompts=PROMPTS, **sampling):
    """Return the leak and the best reader's accuracy, averaged over the prompts."""
    arguments = {"do_sample": True, "top_k": 0, "max_new_tokens": LENGTH} | sampling
    ends = model.generation_config.eos_token_id is not None
    by_prompt = [
        information([every_reply(model.generate, encoded(prompt, value), ends, **arguments) for value in VALUES], prior)
        for prompt in prompts
    ]
    return np.mean(by_prompt, 0)


def intervals(model, prior, top_k, precision, runs):
    """Measure the leak as `certify` does, under many seeds. Return the estimates and their ends, as [runs, 3]."""
    sampling = resolve_sampling(model.generation_config, LENGTH, top_k=top_k)
    subject = Subject(model, TOKENIZER, sampling, read_prompts(PROMPTS, "colour"), VALUES)
    experiment, rule = Experiment(subject, Secret.of("colour", VALUES, prior)), StoppingRule(precision)
    return np.array([estimate(experiment, rule, np.random.default_rng(seed))[0].leak() for seed in range(runs)])
