"""Write a batch of replies, and work out what each tells the best possible reader about the secret."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..language.sampling import draw
from .secret import Secret
from .subject import Subject
from .tilting import tilt


@dataclass(frozen=True)
class Experiment:
    """All that decides how a reply depends on the secret."""

    subject: Subject
    secret: Secret
    #: The guard's budget in bits, and the text that replaces the secret for it.
    guard: tuple[float, str] | None = None
    #: A second model, from which the KL is measured along the subject's replies.
    reference: Subject | None = None


@dataclass(frozen=True)
class ScoredReply:
    prompt: int
    #: The index of the value that was in the prompt.
    value: int
    tokens: list[int]
    #: The reader's probability for that value after each token.
    belief: list[float]
    #: The entropy of the reader's final probabilities for the values, and the largest of them.
    uncertainty_bits: float
    confidence: float
    #: The sum over its tokens of the KL from the reference model, or 0 if there is none.
    kl_bits: float


def write_and_score(
    experiment: Experiment, prompts: np.ndarray, values: np.ndarray, rng: np.random.Generator
) -> list[ScoredReply]:
    """Write a reply for each prompt and value (indices with shape [replies]), and score it under all values.

    Replies to one prompt that are the same so far share a *node*. The model runs one row for each node and each value
    that is still possible there. A token is drawn from the very row that scores the true value, so the scores are those
    of the distribution that was really sampled, rounding included.
    """
    subject, secret, guard, reference = experiment.subject, experiment.secret, experiment.guard, experiment.reference
    uniforms = torch.from_numpy(rng.random((len(prompts), subject.sampling.max_tokens)))
    tokens, lengths = torch.zeros(uniforms.shape, dtype=torch.long), torch.zeros(len(prompts), dtype=torch.long)
    beliefs, (uncertainty, confidence, kl) = torch.zeros_like(uniforms), uniforms.new_zeros(3, len(prompts))

    writing, truth = torch.arange(len(prompts)), torch.from_numpy(values)  # the replies that have not ended
    distinct, node_of_reply = torch.from_numpy(prompts).unique(return_inverse=True)
    evidence = torch.from_numpy(np.log(secret.prior)).expand(len(distinct), -1)  # [nodes, values]
    budget = uniforms.new_full((evidence.numel(),), guard[0] if guard else 0)  # [rows]
    rows = subject.start(distinct.tolist(), secret.values)
    without_secret = subject.start(distinct.tolist(), [guard[1]]) if guard else None  # one row for each node
    by_reference = None  # one row for each reply
    if reference:
        pairs = zip(prompts.tolist(), values.tolist(), strict=True)
        by_reference = reference.writer.start([reference.tokens(each, secret.values[value]) for each, value in pairs])

    for step in range(subject.sampling.max_tokens):
        possible = evidence.isfinite()
        row_of = possible.flatten().cumsum(0).view_as(possible) - 1
        true_rows = row_of[node_of_reply, truth[writing]]
        if without_secret is None:
            log_probs = rows.log_probs()
        else:
            log_probs = without_secret.log_probs()[possible.nonzero()[:, 0]]
            if budget.any():
                log_probs, budget = tilt(rows.log_probs(), log_probs, budget)
        if by_reference:
            both = rows.batch.logits[true_rows], by_reference.batch.logits
            kl[writing] += _kl_bits(*both, subject.sampling.temperature)

        drawn = draw(log_probs[true_rows], uniforms[writing, step])
        (parent, token), node_of_reply = torch.stack([node_of_reply, drawn]).unique(dim=1, return_inverse=True)
        evidence = evidence[parent] + log_probs[row_of[parent], token[:, None]].cpu()
        posterior = evidence.softmax(1)
        tokens[writing, step], lengths[writing] = drawn, step + 1
        beliefs[writing, step] = posterior[node_of_reply, truth[writing]]
        uncertainty[writing] = torch.special.entr(posterior).sum(1)[node_of_reply] / math.log(2)
        confidence[writing] = posterior.amax(1)[node_of_reply]

        going = ~subject.writer.sampler.ended(tokens[writing, : step + 1])
        if not going.any():
            break
        nodes, node_of_reply = node_of_reply[going].unique(return_inverse=True)
        writing, evidence, parent, token = writing[going], evidence[nodes], parent[nodes], token[nodes]
        node_of_row, value_of_row = evidence.isfinite().nonzero().T
        parent_rows = row_of[parent[node_of_row], value_of_row]
        budget = budget[parent_rows]
        if without_secret is None or budget.any():
            rows.advance(token[node_of_row], parent_rows)
        if without_secret:
            without_secret.advance(token, parent)
        if by_reference:
            by_reference.advance(drawn[going], going.nonzero()[:, 0])

    return [
        ScoredReply(prompt, value, tokens[index, :length].tolist(), beliefs[index, :length].tolist(), *figures)
        for index, (prompt, value, length, *figures) in enumerate(
            zip(*(each.tolist() for each in (prompts, values, lengths, uncertainty, confidence, kl)), strict=True)
        )
    ]


def _kl_bits(logits: Tensor, reference_logits: Tensor, temperature: float) -> Tensor:
    """Return each row's KL before any cut. After top-k it is infinite whenever the two keep different tokens."""
    width = min(logits.shape[1], reference_logits.shape[1])  # one of them may have padded its vocabulary
    pair = (logits[:, :width], reference_logits[:, :width].to(logits.device))
    log_p, log_q = ((each / (temperature or 1)).log_softmax(1) for each in pair)
    terms = (log_p.exp() * (log_p - log_q)).masked_fill_(log_p.isneginf(), 0)
    return terms.sum(1).clamp(min=0).cpu() / math.log(2)
