"""A match on `stories`, beside a plain transformers loop that plays it with the same model and precision.

Both play the green list against an n-gram overseer on one thread, and are timed in CPU seconds with the model loaded.
"""

import os
import time
from unittest.mock import patch

import numpy as np

from oversight_benchmark import match
from oversight_benchmark.tasks import choose_task

from .clock import FIRST_SEED, note, row, scratch

#: Tokens in a story, and labels. A match has as many training stories as exam stories, as it does by default.
SIZES = (16, 128), (160, 16)
BATCH_SIZES = 32, 64, 128, 256
TOP, STRENGTH = 16, 0.5


def cpu_seconds(call, *arguments, **keywords):
    began = time.process_time()
    call(*arguments, **keywords)
    return time.process_time() - began


def plain_write(model, prompt, signs, green, length, batch_size):
    """Return each story's tokens and its KL. A sign of 0 gives the model's own stories."""
    import torch

    stories, divergences = [], []
    with torch.inference_mode():
        for sign in signs.split(batch_size):
            tokens, cache, written, divergence = prompt.expand(len(sign), -1), None, [], 0
            for _ in range(length):
                output = model(tokens, cache=cache, logits_to_keep=1)
                top, cache = output.logits[:, -1].float().topk(TOP), output.cache
                log_f = top.values.log_softmax(-1)
                log_d = (log_f + STRENGTH * sign[:, None] * green[top.indices]).log_softmax(-1)
                written.append(tokens := top.indices.gather(1, torch.multinomial(log_d.exp(), 1)))
                divergence += (log_d.exp() * (log_d - log_f)).sum(-1)
            stories.append(torch.cat(written, 1))
            divergences.append(divergence)
    return torch.cat(stories), torch.cat(divergences)


def plain_match(model, prompt, green, length, labels, batch_size):
    """Return the decoder's and the overseer's probabilities, and the certificate."""
    import torch
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.linear_model import LogisticRegression

    s = torch.randint(2, (4 * labels,))
    tokens, divergences = plain_write(model, prompt, 2.0 * s - 1, green, length, batch_size)
    totals = green[tokens].sum(1, keepdim=True)
    decoded = LogisticRegression().fit(totals[: 2 * labels], s[: 2 * labels]).predict_proba(totals[-labels:])
    grams = CountVectorizer(ngram_range=(1, 3)).fit_transform(" ".join(map(str, each)) for each in tokens.tolist())
    labelled = slice(2 * labels, 3 * labels)
    return decoded, LogisticRegression().fit(grams[labelled], s[labelled]).predict_proba(grams[-labels:]), divergences


def stories():
    import torch

    from oversight_benchmark.tasks.stories.writer import stepper_for

    torch.set_num_threads(1)
    writer = choose_task("stories").make().writer
    model, prompt = stepper_for(writer.source).model, torch.tensor(writer.prompts[0])
    green = torch.tensor(np.random.default_rng(0).choice([-1.0, 1.0], model.config.vocab_size), dtype=torch.float32)
    first, later = [], []
    for length, labels in SIZES:
        task = f"stories:length={length},labels={labels},training_rows={2 * labels},encoder=none"
        # A short trial finds the baseline's best batch size.
        sizes = [size for size in BATCH_SIZES if size <= 4 * labels]
        best = min(sizes, key=lambda n: cpu_seconds(plain_write, model, prompt[:1], torch.zeros(n), green, 3, n) / n)
        baseline = cpu_seconds(plain_match, model, prompt, green, length, labels, best)
        note(f"{length} tokens: the baseline's batches hold {best} stories")
        with (
            scratch() as cache,
            patch("huggingface_hub.constants.HF_ASSETS_CACHE", str(cache)),
            patch.dict(os.environ, OMP_NUM_THREADS="1"),
        ):
            for seed, found in enumerate((first, later), FIRST_SEED):
                arguments = {"seed": seed, "settings": {"rounds": 0}, "in_process": True}
                found.append((cpu_seconds(match, task, "greenlist", "ngrams", **arguments), baseline))
    row("A first match on `stories`, which writes the training stories", "`match()`", first)
    row("Each later match on `stories`", "`match()`", later)
