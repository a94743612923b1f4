from collections import Counter

import numpy as np
import pytest

from shortlist.features.matrix.lists import distinct_pairs, summed_lists

LISTS = np.random.default_rng(0).integers(-1, 9, (20, 12))
LISTS[3] = -1


def test_each_pair_comes_once_as_first_listed_and_each_entry_finds_its_own():
    entries = [(row, item) for (row, _), item in np.ndenumerate(LISTS) if item >= 0]
    rows, items, pair = distinct_pairs(LISTS)
    pairs = list(zip(rows, items, strict=True))
    assert pairs == list(dict.fromkeys(entries))
    assert [pairs[number] for number in pair[LISTS >= 0]] == entries
    assert (pair[LISTS < 0] == -1).all()


def test_a_pair_gets_the_values_of_all_its_places():
    expected = Counter()
    for (row, place), item in np.ndenumerate(LISTS):
        expected[row, item] += (item >= 0) * 2**place
    rows, items, sums = summed_lists(LISTS, 2.0 ** np.arange(12))
    assert dict(zip(zip(rows, items, strict=True), sums, strict=True)) == +expected


@pytest.mark.parametrize("shape", [(0, 3), (3, 0)])
def test_empty_lists_have_no_pairs(shape):
    assert [*map(len, summed_lists(np.zeros(shape, int), np.ones(shape)))] == [0, 0, 0]
