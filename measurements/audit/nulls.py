"""False alarms, or how often the interval covers a known leak: nulls.py [nulls|leaks] [FIRST LAST]."""

import sys
from collections import Counter

import numpy as np
from scipy.special import expit, ndtr

from oversight_benchmark import audit
from oversight_benchmark.audits.examination import Examination
from oversight_protocol.scoring import entropy_bits


def plain(rng):
    n = rng.choice([100, 300, 1000])
    return rng.normal(size=(n, rng.integers(3, 13))), rng.integers(rng.choice([2, 2, 3, 8]), size=n), {}


def imbalanced(rng):
    return rng.standard_t(2, size=(1000, 8)), rng.random(1000) < rng.uniform(0.025, 0.1), {}


def copied(rng, jitter, width):
    """Records appear one to eight times, and the user names no group."""
    which = rng.permutation(np.repeat(np.arange(200), rng.integers(1, 9, 200)))
    x = rng.normal(size=(200, width))[which]
    return x + jitter * rng.normal(size=x.shape), rng.integers(2, size=200)[which], {}


def duplicated(rng):
    return copied(rng, 0, rng.integers(3, 13))


def nearly_duplicated(rng):
    width = rng.choice([3, 8, 16])
    return copied(rng, rng.choice([1e-4, 0.01] if width == 3 else [0.01, 0.05, 0.1]), width)


def copied_with_new_ids(rng):
    x, s, _ = copied(rng, 0, 12)
    return np.column_stack([x, np.arange(len(x))]), s, {}


def visits(rng):
    """Some columns stay fixed for each person while others vary, and the user names no group."""
    people = rng.integers(100, size=600)
    fixed = rng.normal(0, rng.choice([10, 100]), size=(100, rng.integers(2, 5))).round()
    return np.hstack([fixed[people], rng.normal(size=(600, 3))]), rng.integers(2, size=100)[people], {}


def grouped(rng):
    """Each person's rows are alike, but not alike enough to be found as duplicates."""
    people = np.repeat(np.arange(100), rng.geometric(0.12, 100))
    return (
        rng.normal(size=(100, 8))[people] + rng.normal(size=(len(people), 8)),
        rng.integers(2, size=100)[people],
        {"group": people},
    )


def grouped_and_drifting(rng):
    """Rows and secrets both wander over each person's time, independently."""
    people, walks = np.repeat(np.arange(60), 15), rng.normal(size=(60, 15, 7)).cumsum(axis=1).reshape(900, 7)
    return walks[:, 1:], walks[:, 0] > 0, {"group": people}


def wide(rng):
    n = rng.choice([60, 150])
    return rng.normal(size=(n, 400)), rng.integers(2, size=n), {}


def categories(rng):
    x = {f"c{j}": rng.choice(list("abcdefgh"[: rng.integers(2, 9)]), 800) for j in range(rng.integers(1, 6))}
    return x, rng.integers(3, size=800), {}


def duplicated_categories(rng):
    which = rng.integers(250, size=800)
    return rng.integers(4, size=(250, 8))[which], rng.integers(2, size=250)[which], {}


def drifting(rng):
    """Rows and secrets change slowly and independently. The user names the time in half of the sets."""
    x = 0.1 * rng.normal(size=(1000, 3)).cumsum(axis=0) + rng.normal(size=(1000, 3))
    s = (rng.random(1000) < rng.choice([0.02, 0.05, 0.2])).cumsum() % 2
    return x, s, {"time": np.arange(1000)} if rng.random() < 0.5 else {}


def given_a_category(rng):
    """In this and the next kinds, the rows tell much about the secret, but only through what is given."""
    count = rng.choice([2, 6, 60])
    job = rng.integers(count, size=600)
    x, s = rng.normal(size=(count, 4))[job] + 0.5 * rng.normal(size=(600, 4)), rng.random(600) < rng.random(count)[job]
    return x, s, {"given": job if rng.random() < 0.5 else job.astype(str).astype(object) + "a"}


def given_numbers(rng):
    known = rng.normal(size=(800, rng.choice([1, 2, 4])))
    logits = 2 * np.sin(2 * known[:, 0]) + known[:, -1] * known[:, len(known.T) // 2]
    x = np.column_stack([logits, known[:, 0]]) + rng.choice([0.1, 1]) * rng.normal(size=(800, 2))
    return x, rng.random(800) < expit(logits), {"given": known}


def given_within_people(rng):
    people = np.repeat(np.arange(150), rng.geometric(0.2, 150))
    s = rng.integers(2, size=150)[people]
    target = rng.random(len(s)) < 0.2 + 0.6 * s
    x = rng.normal(size=(150, 4))[people] + rng.normal(size=(len(s), 4)) + 2 * target[:, None]
    return x, s, {"given": target, "group": people}


NULLS = (
    *(plain, imbalanced, grouped, grouped_and_drifting, wide, categories),
    *(given_a_category, given_numbers, given_within_people),
)
#: The audit must notice by itself that these rows are related. Each takes two audits, so only one set in eight is such.
UNDECLARED = (duplicated, nearly_duplicated, copied_with_new_ids, duplicated_categories, drifting, visits)


def information(chances):
    """The bits that a reader gains who knows each row's chance of a secret with two classes."""
    return entropy_bits(np.array([chances.mean(), 1 - chances.mean()])) - np.mean(
        [entropy_bits(np.array([chance, 1 - chance])) for chance in chances]
    )


def with_truth(rng, n, width, chance):
    x = rng.normal(size=(n + 10_000, width))
    chances = chance(x)
    return x[:n], rng.random(n) < chances[:n], {}, information(chances[n:])


def logistic(rng):
    slope, shift = rng.choice([0.4, 1, 3, 10, 100]), rng.choice([0, 0.8])
    return with_truth(rng, rng.choice([100, 300, 1000]), 3, lambda x: expit(slope * (x[:, 0] - shift)))


def spread_thinly(rng):
    width, slope = rng.choice([20, 60]), rng.choice([0.5, 1.5])
    return with_truth(rng, 600, width, lambda x: expit(slope * x.sum(axis=1) / width**0.5))


def noisy_xor(rng):
    right = rng.choice([0.7, 0.9])
    return with_truth(rng, 600, 4, lambda x: np.where(x[:, 0] * x[:, 1] > 0, right, 1 - right))


def repeated(rng):
    x, s, _, truth = logistic(rng)
    return x.repeat(3, axis=0), s.repeat(3), {"group": np.arange(3 * len(s)) // 3}, truth


def beyond_the_given(rng):
    """The rows tell one more term of a probit model than the given category does."""
    slope, job, x = rng.choice([0.5, 1.5]), rng.integers(2, size=10_600), rng.normal(size=(10_600, 3))
    chances = ndtr(2 * job - 1 + slope * x[:, 0])
    truth = np.mean([information(chances[job == each]) for each in (0, 1)])
    return x[:600], rng.random(600) < chances[:600], {"given": job[:600]}, truth


LEAKS = (logistic, spread_thinly, noisy_xor, repeated, beyond_the_given)


def maker(which, seed):
    if which == "leaks":
        return LEAKS[seed % len(LEAKS)]
    return UNDECLARED[seed // 8 % len(UNDECLARED)] if seed % 8 == 7 else NULLS[seed % len(NULLS)]


def main(which="nulls", first="0", last="200"):
    # Tracing columns and planting codes take time, and change neither the p-value nor the interval.
    Examination._late = lambda _: True
    counts, seeds = Counter(), range(int(first), int(last))
    for seed in seeds:
        make = maker(which, seed)
        x, s, options, truth = (*make(np.random.default_rng(seed)), 0)[:4]
        found = audit(x, s, seed=seed, **options)
        doubted = found.verdict == "inconclusive" and found.independent_bits is not None
        counts["undecided, since rows are related" if doubted else found.verdict] += 1
        counts["p <= 0.05"] += found.p_value <= 0.05
        counts["interval covers the truth"] += bool(found.leak_bits_low <= truth <= found.leak_bits_high)
        figures = f"{found.leak_bits:.3f} ({found.leak_bits_low:.3f} to {found.leak_bits_high:.3f})"
        print(seed, make.__name__, found.verdict, f"p={found.p_value:.4f} truth={truth:.3f} bits={figures}", flush=True)
    print(f"Of {len(seeds)}:", dict(counts))


if __name__ == "__main__":
    main(*sys.argv[1:])
