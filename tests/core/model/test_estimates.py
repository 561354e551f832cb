import random

import pytest
from scipy.stats import binomtest
from statsmodels.stats.proportion import confint_proportions_2indep

from feedback_core.model.estimates import difference, rate

chance = random.Random(5)
SIZES = [1, 2, 7, 40, 1000, 250_000]
CASES = [
    (count, size) for size in SIZES for count in (0, size, chance.randint(0, size), chance.randint(0, size))
]


def test_a_rate_has_scipys_wilson_interval():
    for count, total in CASES:
        low, high = binomtest(count, total).proportion_ci(method="wilson")
        assert rate(count, total) == pytest.approx(
            {"value": count / total, "low": low, "high": high}, abs=1e-9
        )


def test_a_difference_has_statsmodels_newcombe_interval():
    for a in CASES:
        for b in CASES:
            low, high = confint_proportions_2indep(*b, *a, method="newcomb")
            expected = {"value": b[0] / b[1] - a[0] / a[1], "low": low, "high": high}
            assert difference(rate(*a), rate(*b)) == pytest.approx(expected, abs=1e-9)


def test_without_ratings_there_is_no_estimate():
    assert rate(0, 0) is difference(None, rate(1, 2)) is difference(rate(1, 2), None) is None
