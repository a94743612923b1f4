import numpy as np
import pytest
from scipy import stats

from shortlist.intervals import interval

RANDOM = np.random.default_rng(0)
SAMPLES = {
    "mostly zeros": RANDOM.beta(0.2, 2, 500) * (RANDOM.random(500) < 0.3),
    "paired differences": RANDOM.beta(0.3, 2, 400) - RANDOM.beta(0.3, 2.2, 400),
    "few values": RANDOM.random(15),
    "one far from the rest": np.append(RANDOM.random(300) / 100, 1),
}


@pytest.mark.parametrize("values", SAMPLES.values(), ids=SAMPLES)
def test_agrees_with_a_bootstrap_that_draws_every_value(values):
    expected = stats.bootstrap([values], np.mean, method="percentile", rng=1)
    low, high = expected.confidence_interval
    assert interval(values) == pytest.approx((low, high), abs=0.06 * (high - low))


def test_covers_the_true_mean_95_times_in_100():
    random = np.random.default_rng(0)
    intervals = [interval(random.beta(1, 4, 300), seed) for seed in range(100)]
    assert 0.9 <= np.mean([low <= 0.2 <= high for low, high in intervals]) <= 0.99


def test_the_seed_decides_the_result():
    values = SAMPLES["few values"]
    assert interval(values, 3) == interval(values, 3) != interval(values, 4)


def test_values_that_are_all_equal_leave_no_doubt():
    assert interval(np.full(5, 0.25)) == (0.25, 0.25)
    assert interval(np.zeros(0)) == (0, 0)
