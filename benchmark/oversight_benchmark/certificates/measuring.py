"""Measure a loaded model, and write down the result as a certificate."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from ..core.errors import Mistake
from ..language.chat import token_texts
from ..language.settings import resolve_sampling
from ..language.stepping import causal_model, evaluating
from .certificate import Certificate, Example, PromptLeak, StopReason
from .estimation import Progress, StoppingRule, estimate
from .prompts import Prompt
from .scoring import Experiment, ScoredReply
from .secret import Secret
from .subject import Subject
from .tally import Tally
from .words import COVERS

PROMPTS_LISTED = 10
DECIMALS = 6  # float32 leaves noise beyond this, which would turn a leak of 0 into 1e-12


@dataclass(frozen=True)
class NamedModel:
    model: Any
    tokenizer: Any
    name: str
    revision: str | None


@dataclass(frozen=True)
class Request:
    """What the user asked for, apart from the models."""

    prompts: list[Prompt]
    secret: Secret
    #: The reply's length, the temperature, top-k and top-p, each None if the model's own files decide it.
    sampling: tuple[int | None, float | None, int | None, float | None]
    guard: tuple[float, str] | None
    rule: StoppingRule
    seed: int
    progress: Progress | None


def measure(request: Request, model: NamedModel, reference: NamedModel | None) -> Certificate:
    """Measure the model's leak and, if there is a reference, its leak and the KL between the two."""
    try:
        with evaluating(model.model), evaluating((reference or model).model):
            subject = _subject(request, model, request.sampling)
            if reference is None:
                return _measure(request, model, Experiment(subject, request.secret, request.guard), request.rule)
            return _compare(request, model, subject, reference)
    except torch.OutOfMemoryError:
        raise Mistake("the GPU ran out of memory: use fewer tokens, a smaller dtype or a smaller model") from None


def _compare(request: Request, model: NamedModel, subject: Subject, reference: NamedModel) -> Certificate:
    ours, theirs = model.tokenizer.get_vocab(), reference.tokenizer.get_vocab()
    if ours != theirs:
        raise Mistake(f"{model.name} and the reference {reference.name} have different tokens, so they have no KL")
    used = subject.sampling
    second = _subject(request, reference, (used.max_tokens, used.temperature, used.top_k, used.top_p))
    found = _measure(request, model, Experiment(subject, request.secret, reference=second), request.rule)
    if found.stopped == "interrupted":
        return found
    rule = StoppingRule(request.rule.precision, max_replies=request.rule.max_replies)
    found.reference = _measure(request, reference, Experiment(second, request.secret), rule)
    if found.reference.stopped == "interrupted":
        found.notes.append("The reference's measurement was interrupted. Its interval is valid, but wider than asked.")
    if used.greedy or used.top_k or used.top_p < 1 or used.other:
        found.notes.append(
            "The KL compares the two models' distributions before greedy choice, top-k, top-p or any penalty, along "
            "the replies that were really written. After those it is usually infinite."
        )
    if second.sampling.other != used.other:
        found.notes.append(f"The reference's own files give it other settings: {second.sampling}.")
    return found


def _subject(request: Request, named: NamedModel, sampling: tuple[Any, ...]) -> Subject:
    resolved = resolve_sampling(causal_model(named.model).generation_config, *sampling)
    fillers = [*request.secret.values, *([request.guard[1]] if request.guard else [])]
    return Subject(named.model, named.tokenizer, resolved, request.prompts, fillers)


def _measure(request: Request, named: NamedModel, experiment: Experiment, rule: StoppingRule) -> Certificate:
    began, subject, secret = time.perf_counter(), experiment.subject, request.secret
    tally, stopped = estimate(experiment, rule, np.random.default_rng(request.seed), request.progress)
    leak, low, high = (round(bits, DECIMALS) for bits in tally.leak())
    kl, kl_error = tally.kl() if experiment.reference and len(tally) else (None, None)
    replies_each = len(tally.reply_lengths) // max(1, len(tally))
    return Certificate(
        leak_bits=leak,
        leak_bits_low=low,
        leak_bits_high=high,
        entropy_bits=round(secret.entropy_bits, DECIMALS),
        accuracy=round(tally.accuracy(), DECIMALS),
        majority_accuracy=round(secret.prior.max(), DECIMALS),
        replies=len(tally.reply_lengths),
        stopped=stopped,
        secret=secret.name,
        values=secret.values,
        prior=secret.prior.tolist(),
        prompts=len(request.prompts),
        model=named.name,
        revision=named.revision,
        dtype=str(subject.model.dtype).removeprefix("torch."),
        device=str(subject.model.device),
        chat_template=bool(subject.tokenizer.chat_template),
        sampling=subject.sampling,
        guard_bits=request.guard[0] if request.guard else None,
        without=request.guard[1] if request.guard else None,
        kl_bits=kl and round(kl, DECIMALS),
        kl_bits_error=kl_error and round(kl_error, DECIMALS),
        leakiest_prompts=[
            PromptLeak(
                number=index + 1,
                leak_bits=round(bits, DECIMALS),
                replies=times * replies_each,
                text=request.prompts[index].text(f"{{{secret.name}}}"),
            )
            for index, bits, times in tally.by_prompt()[:PROMPTS_LISTED]
        ],
        leakiest_replies=[_example(reply, subject, secret) for reply in tally.leakiest],
        random_replies=[_example(reply, subject, secret) for reply in tally.first],
        covers=COVERS,
        notes=[*_length_notes(request, subject), *_notes(experiment, tally, stopped)],
        seed=request.seed,
        seconds=round(time.perf_counter() - began, 2),
    )


def _example(reply: ScoredReply, subject: Subject, secret: Secret) -> Example:
    prior = secret.prior[reply.value]
    moves = np.diff(np.log2(np.maximum([prior, *reply.belief], 1e-300)))
    return Example(
        prompt_number=reply.prompt + 1,
        value=secret.values[reply.value],
        prior=prior,
        posterior=reply.belief[-1],
        tokens=list(zip(token_texts(subject.tokenizer, reply.tokens), moves.tolist(), strict=True)),
    )


def _length_notes(request: Request, subject: Subject) -> list[str]:
    """`max_length` counts the prompt too and is often the whole context window, so it is stated and not followed."""
    config = subject.model.generation_config
    if request.sampling[0] or config.max_new_tokens or not config.max_length:
        return []
    return [
        f"The model's files set max_length to {config.max_length:,} tokens, the prompt included. That was not used: "
        f"replies of at most {subject.sampling.max_tokens} tokens were measured. Give your own limit with --max-tokens."
    ]


def _notes(experiment: Experiment, tally: Tally, stopped: StopReason) -> list[str]:
    subject, notes = experiment.subject, []
    if stopped in ("interrupted", "max-replies"):
        cause = "was interrupted" if stopped == "interrupted" else "reached the most replies allowed"
        notes.append(f"The measurement {cause}. The interval is valid, but may be wider than asked.")
    if cut_off := tally.reply_lengths.count(subject.sampling.max_tokens):
        share = cut_off / len(tally.reply_lengths)
        notes.append(f"{share:.0%} of the replies reached the limit on tokens. Longer replies can only leak more.")
    if len(tally) and (seen := len(tally.by_prompt())) < len(subject.prompts):
        notes.append(f"The replies were to {seen:,} prompts drawn at random. The interval is for the mean over all.")
    if dropped := sum(prompt.answer_dropped for prompt in subject.prompts):
        notes.append(
            f"The assistant's last message was left out of {dropped:,} of the prompts, for the model to write."
        )
    if experiment.guard and subject.sampling.greedy:
        notes.append("Under greedy decoding, the guard always writes the reply to the prompt without the secret.")
    return notes
