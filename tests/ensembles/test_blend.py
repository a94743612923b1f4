from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

from shortlist.competition.metrics.average_precision import AveragePrecision
from shortlist.ensembles.blend import OFFSET, fill, fuse, search_weights
from shortlist.ensembles.pool import union


def random_lists(seed, *widths):
    """With gaps and repeated ids, as a teammate's file may have."""
    rng = np.random.default_rng(seed)
    return [rng.integers(-1, 9, (40, width)).astype(np.int32) for width in widths]


def padded(items, k):
    return (items + [-1] * k)[:k]


@pytest.mark.parametrize("k", [1, 4, 1000])
@pytest.mark.parametrize("weights", [(1, 1, 1), (0.61, 0, 0.17), (0, 0, 0)])
def test_fusing_agrees_with_adding_up_each_items_best_places(weights, k):
    lists = random_lists(0, 3, 6, 5)
    for row, found in enumerate(fuse(lists, weights, k).tolist()):
        votes = Counter()
        for top, weight in zip(lists, weights, strict=True):
            for item in set(top[row].tolist()) - {-1}:
                votes[item] += Fraction(weight) / (OFFSET + top[row].tolist().index(item))
        assert found == padded(sorted(+votes, key=lambda item: (-votes[item], item)), k)


@pytest.mark.parametrize("k", [1, 4, 1000])
@pytest.mark.parametrize("width", [0, 2, 6])
def test_filling_keeps_the_order_and_drops_gaps_and_repeats(width, k):
    first, rest = random_lists(1, width, 5)
    assert fill(first, rest, k).tolist() == [
        padded([item for item in dict.fromkeys(row) if item != -1], k)
        for row in np.hstack([first, rest]).tolist()
    ]


def test_the_union_holds_each_pair_once_at_its_best_place():
    lists, best = random_lists(2, 1, 6, 3), {}
    for top in lists:
        for (row, place), item in np.ndenumerate(top):
            if item != -1:
                best[row, item] = min(place, best.get((row, item), place))
    assert list(zip(*union(lists), strict=True)) == sorted((*pair, n) for pair, n in best.items())


def ones_at(items):
    return sparse.csr_array(np.eye(300, dtype=np.float32)[items])


@pytest.mark.parametrize("start", [None, 0])
def test_the_search_gives_weight_to_the_member_that_is_right_about_many_items(start):
    bought = np.arange(100)
    wrong, right = np.tile([250, 251], (100, 1)), np.column_stack([bought, bought + 100])
    weights = search_weights([wrong, right], ones_at(bought), AveragePrecision(2), start)
    assert sum(weights) == pytest.approx(1, abs=1e-3)
    assert fuse([wrong, right], weights, 2)[:, 0].tolist() == bought.tolist()


def test_the_search_does_not_chase_one_lucky_item():
    usual, lucky = np.tile([1, 2], (100, 1)), np.tile([0, 3], (100, 1))
    assert search_weights(
        [usual, lucky], ones_at(np.zeros(100, int)), AveragePrecision(2), start=0
    ) == [1, 0]


def test_the_search_stays_at_its_start_when_nobody_bought():
    assert search_weights(
        random_lists(3, 2, 2), sparse.csr_array((40, 9)), AveragePrecision(2), start=1
    ) == [0, 1]
