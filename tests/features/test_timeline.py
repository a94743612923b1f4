import numpy as np
import pytest

from shortlist.features.timeline import Timeline


@pytest.mark.parametrize("rows", [0, 1, 300])
def test_a_keys_count_and_sum_before_a_position_agree_with_brute_force(rows):
    rng = np.random.default_rng(0)
    keys, values = rng.geometric(0.2, rows), rng.normal(size=rows)
    asked, positions = rng.integers(25, size=500), rng.integers(rows + 1, size=500)
    timeline = Timeline.of(keys, np.arange(rows))
    groups = timeline.find(asked)
    ends = groups.until(positions[groups.asked])
    counts, sums = np.zeros((2, 500))
    counts[groups.asked] = ends - groups.first
    sums[groups.asked] = groups.sums(timeline.running_sums(values), ends)
    before = (asked[:, None] == keys) & (np.arange(rows) < positions[:, None])
    assert counts.tolist() == before.sum(axis=1).tolist()
    np.testing.assert_allclose(sums, before @ values, atol=1e-9)
