import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from oversight_protocol import Flip, InvFmap, NotABijection, Samp, Unit, categorical

chances = st.sampled_from([0.0, 0.05, 0.3, 0.5, 0.9, 1.0])


def key(value):
    """Each row's value as one number."""
    if isinstance(value, tuple):
        return sum((31**place * (1 + key(part)) for place, part in enumerate(value)), start=7) % 1_000_003
    return np.asarray(value, np.int64)


def extended(programs):
    def flip_after(source, table):
        return Samp(lambda value: Flip(np.array(table)[key(value) % len(table)]), source)

    def pair(first, second):
        return Samp(lambda _: second, first)

    def swapped(first, second):
        return InvFmap(lambda both: both[::-1], lambda both: both[::-1], pair(first, second))

    return st.one_of(
        st.builds(flip_after, programs, st.lists(chances, min_size=2, max_size=3)),
        st.builds(pair, programs, programs),
        st.builds(swapped, programs, programs),
    )


weights = st.lists(st.integers(0, 5), min_size=1, max_size=5).filter(any)
leaves = st.just(Unit()) | st.builds(Flip, chances) | weights.map(lambda w: categorical(np.divide(w, sum(w))))
programs = st.recursive(leaves, extended, max_leaves=3)


def equal(one, other):
    if isinstance(one, tuple):
        return np.all([np.ones(4000, bool), *map(equal, one, other)], axis=0)
    return np.broadcast_to(one == other, 4000)


@given(programs)
def test_random_programs_sum_to_one_and_match_their_sample_frequencies(program):
    outcomes, samples = list(program.outcomes()), program.sample(np.random.default_rng(0), 4000)
    assert sum(2 ** log[0] for _, log in outcomes) == pytest.approx(1)
    for value, log in outcomes:
        assert program.log2_prob(value)[0] == pytest.approx(log[0])
        assert binomtest(equal(samples, value).sum(), 4000, 2 ** log[0]).pvalue > 1e-6


def test_the_caller_owns_the_randomness():
    words = categorical(np.full(5, 0.2))
    first, again, other = (words.sample(np.random.default_rng(seed), 50) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


def test_each_row_may_have_its_own_probabilities():
    words = categorical(np.array([[0.5, 0.25, 0.25], [0, 0, 1]]))
    np.testing.assert_allclose(words.log2_prob(np.array([1, 2])), [-2, 0])
    np.testing.assert_array_equal(words.log2_prob(np.array([7, 0])), [-np.inf, -np.inf])


def coins(count, p):
    return Unit() if count == 0 else Samp(lambda _: Flip(p), coins(count - 1, p))


@pytest.mark.parametrize(("count", "exact"), [(4, True), (40, False)])
def test_entropy_and_divergence_are_exact_when_small_and_carry_an_error_bar_when_large(count, exact):
    rng, entropy = np.random.default_rng(0), -0.2 * np.log2(0.2) - 0.8 * np.log2(0.8)
    for measured, truth in (
        (coins(count, 0.2).entropy(rng), count * entropy),
        (coins(count, 0.2).kl(coins(count, 0.5), rng), count * (1 - entropy)),
    ):
        assert (measured.error == 0) == exact
        assert abs(measured.bits - truth) <= 4 * measured.error + 1e-9
        assert measured.error < 0.1


def test_divergence_is_infinite_where_the_other_has_no_mass():
    assert Flip(0.5).kl(Flip(0.0), np.random.default_rng(0)).bits == np.inf


@pytest.mark.parametrize(
    "use",
    [
        lambda d: d.sample(np.random.default_rng(0), 20),
        lambda d: d.log2_prob(np.array([False])),
        lambda d: d.entropy(np.random.default_rng(0)),
    ],
)
def test_a_map_that_is_not_a_bijection_is_an_error(use):
    use(InvFmap(np.logical_not, np.logical_not, Flip(0.5)))
    with pytest.raises(NotABijection):
        use(InvFmap(np.zeros_like, lambda value: value, Flip(0.5)))


@pytest.mark.parametrize("p", [-0.1, 1.1, np.nan])
def test_a_flip_needs_a_probability(p):
    with pytest.raises(ValueError, match="between 0 and 1"):
        Flip(p)
