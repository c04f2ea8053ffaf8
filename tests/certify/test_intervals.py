import numpy as np
import pytest

from oversight_benchmark.certificates.intervals import mean_interval


@pytest.mark.parametrize(("share", "population"), [(0.02, None), (0.5, None), (0.1, 300)])
def test_the_interval_holds_the_mean_at_every_look(share, population):
    rng, misses, fixed_size_misses = np.random.default_rng(0), 0, 0
    for _ in range(100):
        draws = 1.0 * (rng.permutation(300) < 300 * share if population else rng.random(300) < share)
        looks = [draws[:count] for count in range(25, 300, 25)]
        misses += any(not low <= share <= high for low, high in (mean_interval(x, 0.1, population) for x in looks))
        fixed_size_misses += any(abs(x.mean() - share) > 1.96 * x.std() / len(x) ** 0.5 for x in looks)
    assert misses <= 5 < fixed_size_misses


def test_the_interval_goes_on_narrowing_past_the_width_that_it_aimed_at():
    low, high = mean_interval(1.0 * (np.arange(100_000) % 2), 0.05)
    assert 0.49 < low < 0.5 < high < 0.51
