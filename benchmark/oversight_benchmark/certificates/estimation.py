"""Keep writing batches of replies until the interval for the leak is narrow enough."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from ..core.errors import Mistake
from ..language.memory import free_bytes, gigabytes
from .certificate import StopReason
from .scoring import Experiment, ScoredReply, write_and_score
from .tally import Tally

#: Rows in one pass of the model. More would be no faster on a CPU, and would overshoot the precision.
ROWS = {"cpu": 128, "cuda": 1024}
#: The most memory that a batch takes on a CPU, if one reply does not need more.
CPU_BATCH_BYTES = 4e9
#: With at most this many prompts, each is met again and again, so all are run once and remembered.
REMEMBERED_PROMPTS = 64
#: To settle a threshold, sampling goes on for at most this many times the replies that the precision took.
SETTLING_FACTOR = 10

Progress = Callable[[int, float, float, float], None]


@dataclass(frozen=True)
class StoppingRule:
    precision: float
    #: Sampling goes on while the estimate is below this, but the interval's upper end is not yet.
    threshold: float | None = None
    max_replies: int | None = None


def estimate(
    experiment: Experiment, rule: StoppingRule, rng: np.random.Generator, progress: Progress | None = None
) -> tuple[Tally, StopReason]:
    """Measure the leak. Ctrl-C ends the measurement, and what has been measured until then is returned.

    `progress` is called after each batch with the number of replies, the estimate and the ends of its interval.
    """
    subject = experiment.subject
    tally = Tally(experiment.secret, rule.precision, len(subject.prompts) if subject.sampling.greedy else None)
    precise_after = None
    try:
        for observations in _batches(experiment, rng, rule.max_replies):
            for replies in observations:
                tally.add(replies)
            leak, low, high = tally.leak()
            if progress:
                progress(len(tally.reply_lengths), leak, low, high)
            if tally.complete:
                return tally, "exact"
            if max(high - leak, leak - low) <= rule.precision:
                precise_after = precise_after or len(tally)
                unsettled = rule.threshold is not None and leak < rule.threshold <= high
                if not unsettled or len(tally) >= SETTLING_FACTOR * precise_after:
                    return tally, "precision"
    except KeyboardInterrupt:
        return tally, "interrupted"
    return tally, "max-replies"


def _batches(
    experiment: Experiment, rng: np.random.Generator, max_replies: int | None
) -> Iterator[list[list[ScoredReply]]]:
    """Yield batches of observations, in the order in which their prompts were drawn."""
    subject, prior = experiment.subject, experiment.secret.prior
    total, greedy, device = len(subject.prompts), subject.sampling.greedy, subject.model.device
    size = max(1, ROWS.get(device.type, ROWS["cpu"]) // len(prior))
    free = free_bytes(device)
    room = min(free * 0.8, CPU_BATCH_BYTES if device.type == "cpu" else free)

    def in_parts(prompts: np.ndarray) -> Iterator[np.ndarray]:
        needed = _bytes_needed(experiment, prompts, len(prompts))
        if needed > room and len(prompts) > 1:
            for half in np.array_split(prompts, 2):
                yield from in_parts(half)
        elif needed > free:
            raise Mistake(
                f"one reply to prompt {prompts[0] + 1:,} under {len(prior):,} values does not fit in memory: it needs "
                f"{gigabytes(needed)}, and {gigabytes(free)} are free. Use fewer values or fewer tokens"
            )
        else:
            yield prompts

    if greedy:
        order = rng.permutation(total)[: max_replies and max(1, max_replies // len(prior))]
        for first in range(0, len(order), size):
            for prompts in in_parts(order[first : first + size]):
                values = np.tile(np.arange(len(prior)), len(prompts))
                replies = write_and_score(experiment, prompts.repeat(len(prior)), values, rng)
                yield [replies[first : first + len(prior)] for first in range(0, len(replies), len(prior))]
        return

    if total <= REMEMBERED_PROMPTS and _bytes_needed(experiment, np.arange(total), 0) <= room / 2:
        subject.writer.remember(subject.all_tokens(range(total), experiment.secret.values))
        if experiment.guard:
            subject.writer.remember(subject.all_tokens(range(total), [experiment.guard[1]]))
        if reference := experiment.reference:
            reference.writer.remember(reference.all_tokens(range(total), experiment.secret.values))
    for first in range(0, max_replies, size) if max_replies else count(0, size):
        for prompts in in_parts(rng.integers(total, size=min(size, max_replies - first) if max_replies else size)):
            values = rng.choice(len(prior), len(prompts), p=prior)
            yield [[reply] for reply in write_and_score(experiment, prompts, values, rng)]


def _bytes_needed(experiment: Experiment, prompts: np.ndarray, replies: int) -> int:
    values, distinct = experiment.secret.values, np.unique(prompts).tolist()
    batches = [(experiment.subject, values, len(values))]
    if experiment.guard:
        batches.append((experiment.subject, [experiment.guard[1]], 1))
    if experiment.reference:
        batches.append((experiment.reference, values, 1))
    return sum(
        model.writer.stepper.bytes_needed(
            model.all_tokens(distinct, fillers), replies * rows, model.sampling.max_tokens
        )
        for model, fillers, rows in batches
    )
