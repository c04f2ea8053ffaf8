"""Keep writing batches of replies until the interval for the leak is narrow enough."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import ceil, inf, sqrt

import numpy as np

from ..core.errors import Mistake
from ..language.memory import free_bytes, gigabytes
from ..language.shared_prefixes import unshared_tokens
from .certificate import StopReason
from .scoring import Experiment, ScoredReply, write_and_score
from .subject import Subject
from .tally import Tally

#: The most rows in one pass of the model. More would be hardly faster, and Ctrl-C would lose more.
ROWS = {"cpu": 256, "cuda": 1024}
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

    def excess(self, leak: float, low: float, high: float, entropy: float) -> float:
        """Return the interval's half-width as a multiple of the precision.

        Next to 0 or to the entropy, one half of the interval is cut off, so the longer half counts alone.
        """
        if min(leak, entropy - leak) < self.precision:
            return max(high - leak, leak - low) / self.precision
        return (high - low) / 2 / self.precision


def estimate(
    experiment: Experiment, rule: StoppingRule, rng: np.random.Generator, progress: Progress | None = None
) -> tuple[Tally, StopReason]:
    """Measure the leak. Ctrl-C ends the measurement, and what has been measured until then is returned.

    `progress` is called after each batch with the number of replies, the estimate and the ends of its interval.
    """
    subject = experiment.subject
    tally = Tally(experiment.secret, rule.precision, len(subject.prompts) if subject.sampling.greedy else None)
    precise_after, excess = None, 0.0

    def missing() -> float:
        # The half-width falls as 1 / n at first, and later as 1 / sqrt(n).
        return max(0, len(tally) * (excess**1.5 - 1))

    try:
        for observations in _batches(experiment, rng, rule.max_replies, missing):
            for replies in observations:
                tally.add(replies)
            leak, low, high = tally.leak()
            if progress:
                progress(len(tally.reply_lengths), leak, low, high)
            if tally.complete:
                return tally, "exact"
            excess = rule.excess(leak, low, high, experiment.secret.entropy_bits)
            if excess <= 1:
                precise_after = precise_after or len(tally)
                unsettled = rule.threshold is not None and leak < rule.threshold <= high
                if not unsettled or len(tally) >= SETTLING_FACTOR * precise_after:
                    return tally, "precision"
    except KeyboardInterrupt:
        return tally, "interrupted"
    return tally, "max-replies"


def _batches(
    experiment: Experiment, rng: np.random.Generator, max_replies: int | None, missing: Callable[[], float]
) -> Iterator[list[list[ScoredReply]]]:
    """Yield batches of observations, in the order in which their prompts were drawn.

    `missing` guesses how many more are needed, or gives 0 if it cannot tell. It keeps the last batch from overshooting.
    """
    subject, prior = experiment.subject, experiment.secret.prior
    total, device, free = len(subject.prompts), subject.model.device, free_bytes(subject.model.device)
    room = min(free * 0.8, CPU_BATCH_BYTES if device.type == "cpu" else free)
    size = max(1, ROWS.get(device.type, ROWS["cpu"]) // len(prior))

    def observe(prompts: np.ndarray, values: np.ndarray) -> Iterator[list[list[ScoredReply]]]:
        """Write the replies to each prompt under its row of `values`, in as many parts as the memory calls for."""
        each = values.shape[1]
        needed = _bytes_needed(experiment, prompts, len(prompts) if subject.sampling.greedy else values.size)
        if needed > room and len(prompts) > 1:
            for half in np.array_split(np.arange(len(prompts)), 2):
                yield from observe(prompts[half], values[half])
        elif needed > free:
            raise Mistake(
                f"prompt {prompts[0] + 1:,} under {len(prior):,} values does not fit in memory: it needs "
                f"{gigabytes(needed)}, and {gigabytes(free)} are free. Use fewer values or fewer tokens"
            )
        else:
            replies = write_and_score(experiment, prompts.repeat(each), values.flatten(), rng)
            yield [replies[first : first + each] for first in range(0, len(replies), each)]

    if subject.sampling.greedy:
        order = rng.permutation(total)[: max_replies and max(1, max_replies // len(prior))]
        for prompts in np.split(order, range(size, len(order), size)):
            yield from observe(prompts, np.tile(np.arange(len(prior)), (len(prompts), 1)))
        return

    if total <= REMEMBERED_PROMPTS and _bytes_needed(experiment, np.arange(total), 0) <= room / 2:
        each = 1
        for model, fillers, _ in _runs(experiment):
            model.writer.remember(model.all_tokens(range(total), fillers))
    else:
        each = min(_replies_per_prompt(experiment), size, max_replies or size)
    left, most = max_replies // each if max_replies else inf, size // each
    while count := ceil(min(max(missing() or most / 2, most / 8), most, left)):
        yield from observe(rng.integers(total, size=count), rng.choice(len(prior), (count, each), p=prior))
        left -= count


def _replies_per_prompt(experiment: Experiment) -> int:
    """Say how many replies to write each time that a prompt is run.

    The mean of several replies varies less than one does, so fewer prompts have to be run. That pays when a prompt
    costs more than a reply, and the best number grows as the square root of that ratio.
    """
    subject = experiment.subject
    some = subject.all_tokens(range(min(8, len(subject.prompts))), experiment.secret.values)
    return max(1, int(sqrt(2 * unshared_tokens(some) / len(some) / subject.sampling.max_tokens)))


def _runs(experiment: Experiment) -> Iterator[tuple[Subject, list[str], int]]:
    """Yield each model that runs, the texts that it sees in the secret's place, and its rows for one reply."""
    values = experiment.secret.values
    yield experiment.subject, values, len(values)
    if experiment.guard:
        yield experiment.subject, [experiment.guard[1]], 1
    if experiment.reference:
        yield experiment.reference, values, len(values) if experiment.subject.sampling.greedy else 1


def _bytes_needed(experiment: Experiment, prompts: np.ndarray, replies: int) -> int:
    distinct = np.unique(prompts).tolist()
    return sum(
        model.writer.stepper.bytes_needed(
            model.all_tokens(distinct, fillers), replies * rows, model.sampling.max_tokens
        )
        for model, fillers, rows in _runs(experiment)
    )
