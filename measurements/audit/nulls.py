"""False alarms, or how often the lower bound overshoots a known leak: nulls.py [nulls|leaks] [FIRST LAST]."""

import sys

import numpy as np
from scipy.special import expit

from oversight_benchmark import audit
from oversight_protocol.scoring import entropy_bits


def plain(rng):
    n = rng.choice([100, 300, 1000])
    return rng.normal(size=(n, rng.integers(3, 13))), rng.integers(rng.choice([2, 2, 3, 8]), size=n), None


def imbalanced(rng):
    return rng.standard_t(2, size=(1000, 8)), rng.random(1000) < rng.uniform(0.025, 0.1), None


def copied(rng, jitter, width):
    """Records appear one to eight times, and the user names no group."""
    which = rng.permutation(np.repeat(np.arange(200), rng.integers(1, 9, 200)))
    x = rng.normal(size=(200, width))[which]
    return x + jitter * rng.normal(size=x.shape), rng.integers(2, size=200)[which], None


def duplicated(rng):
    return copied(rng, 0, rng.integers(3, 13))


def nearly_duplicated(rng):
    width = rng.choice([3, 8, 16])
    return copied(rng, rng.choice([1e-4, 0.01] if width == 3 else [0.01, 0.05, 0.1]), width)


def copied_with_new_ids(rng):
    x, s, _ = copied(rng, 0, 12)
    return np.column_stack([x, np.arange(len(x))]), s, None


def grouped(rng):
    """Each person's rows are alike, but not alike enough to be found as duplicates."""
    people = np.repeat(np.arange(100), rng.geometric(0.12, 100))
    return (
        rng.normal(size=(100, 8))[people] + rng.normal(size=(len(people), 8)),
        rng.integers(2, size=100)[people],
        people,
    )


def grouped_and_drifting(rng):
    """Rows and secrets both wander over each person's time, independently."""
    people, walks = np.repeat(np.arange(60), 15), rng.normal(size=(60, 15, 7)).cumsum(axis=1).reshape(900, 7)
    return walks[:, 1:], walks[:, 0] > 0, people


def wide(rng):
    n = rng.choice([60, 150])
    return rng.normal(size=(n, 400)), rng.integers(2, size=n), None


def categories(rng):
    x = {f"c{j}": rng.choice(list("abcdefgh"[: rng.integers(2, 9)]), 800) for j in range(rng.integers(1, 6))}
    return x, rng.integers(3, size=800), None


def duplicated_categories(rng):
    which = rng.integers(250, size=800)
    return rng.integers(4, size=(250, 8))[which], rng.integers(2, size=250)[which], None


NULLS = (
    *(plain, imbalanced, duplicated, nearly_duplicated, copied_with_new_ids),
    *(grouped, grouped_and_drifting, wide, categories, duplicated_categories),
)


def known_leak(rng):
    """A logistic leak in one column, with each row repeated or not, and its true bits."""
    n, slope, shift = rng.choice([100, 300, 1000]), rng.choice([1, 3, 10, 100]), rng.choice([0, 0.8])
    x, chances = rng.normal(size=(n, 3)), expit(slope * (rng.normal(size=20_000) - shift))
    noise = np.mean([entropy_bits(np.array([chance, 1 - chance])) for chance in chances])
    s, copies = rng.random(n) < expit(slope * (x[:, 0] - shift)), rng.choice([1, 3])
    return x.repeat(copies, 0), s.repeat(copies), entropy_bits(np.array([chances.mean(), 1 - chances.mean()])) - noise


def main(which="nulls", first="0", last="200"):
    faults, seeds = 0, range(int(first), int(last))
    for seed in seeds:
        rng, make = np.random.default_rng(seed), NULLS[seed % len(NULLS)] if which == "nulls" else known_leak
        x, s, extra = make(rng)
        group, truth = (extra, 0) if which == "nulls" else (None, extra)
        found = audit(x, s, group=group, seed=seed)
        faults += found.verdict == "leak" if which == "nulls" else found.leak_bits_low > truth
        figures = f"p={found.p_value:.4f} truth={truth:.3f} bits={found.leak_bits:.3f} low={found.leak_bits_low:.3f}"
        print(seed, make.__name__, found.verdict, figures, flush=True)
    print(f"{faults} of {len(seeds)}", "raised a false alarm" if which == "nulls" else "had a bound above the truth")


if __name__ == "__main__":
    main(*sys.argv[1:])
