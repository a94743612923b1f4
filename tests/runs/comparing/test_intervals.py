import numpy as np
import pytest
from scipy import stats

from shortlist.store.intervals import interval

RANDOM = np.random.default_rng(0)
SAMPLES = {
    "mostly zeros": RANDOM.beta(0.2, 2, 500) * (RANDOM.random(500) < 0.3),
    "paired differences": RANDOM.beta(0.3, 2, 400) - RANDOM.beta(0.3, 2.2, 400),
}


@pytest.mark.parametrize("values", SAMPLES.values(), ids=SAMPLES)
def test_agrees_with_a_bootstrap_over_users(values):
    expected = stats.bootstrap([values], np.mean, method="percentile", random_state=1)
    low, high = expected.confidence_interval
    assert interval(values) == pytest.approx((low, high), abs=0.06 * (high - low))


def test_covers_the_true_mean_95_times_in_100():
    random = np.random.default_rng(0)
    intervals = [interval(random.beta(1, 4, 300)) for _ in range(400)]
    assert 0.92 <= np.mean([low <= 0.2 <= high for low, high in intervals]) <= 0.98


def test_never_reaches_past_the_values():
    assert interval(np.array([0.0, 0.0, 1.0])) == (0, 1)


def test_values_that_are_all_equal_leave_no_doubt():
    assert interval(np.full(5, 0.25)) == (0.25, 0.25)
    assert interval(np.zeros(0)) == (0, 0)
