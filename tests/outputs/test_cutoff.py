"""The list with the highest expected F1, against trying every list on every outcome."""

from itertools import combinations, product

import numpy as np
import pytest
from scipy.stats import poisson

from shortlist.competition.requests import Requests
from shortlist.features.feature import Pairs
from shortlist.outputs.cutoff import CutOff, expected_f1

NONE = 99


def brute_force(listed, chances, *, none, missed=0.0):
    """`missed` true items, a Poisson number of them, are beyond any list."""
    total, beyond = 0.0, poisson.pmf(range(15), missed) if missed else [1]
    for outcome in product([False, True], repeat=len(chances)):
        likelihood = np.where(outcome, chances, 1 - chances).prod()
        for more, share in enumerate(beyond):
            true = {*np.flatnonzero(outcome).tolist(), *range(100, 100 + more)}
            true = true or ({NONE} if none else set())
            hits = len(true & set(listed))
            total += likelihood * share * 2 * hits / max(len(true) + len(listed), 1)
    return total


def chosen(chances, k, *, none, missed=0.0):
    pairs = Pairs(Requests(np.arange(1)), np.zeros(len(chances), int), np.arange(len(chances)))
    top = np.append(np.argsort(-chances), [-1] * k)[None, :k]
    row = CutOff.for_f1(pairs, chances, k, missed, none=none).apply(top, NONE)[0]
    return row[row >= 0].tolist()


@pytest.mark.parametrize("missed", [0, 0.7])
def test_the_expected_f1_of_every_length_agrees_with_summing_over_outcomes(missed):
    chances = np.array([0.9, 0.5, 0.3, 0.05])
    plain, with_none = expected_f1(chances[None], np.array([missed]))
    for found, tail in (plain, []), (with_none, [NONE]):
        lists = [[*range(length), *tail] for length in range(5)]
        expected = [brute_force(listed, chances, none=True, missed=missed) for listed in lists]
        assert found[0] == pytest.approx(expected)


@pytest.mark.parametrize("none", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_no_other_list_has_a_higher_expected_f1(seed, none):
    chances = np.random.default_rng(seed).random(5) * [0.1, 0.3, 0.6, 1][seed % 4]
    ids = [*range(5), *[NONE] * none]
    lists = [listed for size in range(1, 7) for listed in combinations(ids, size)]
    best = max(brute_force(listed, chances, none=none) for listed in lists)
    assert brute_force(chosen(chances, 8, none=none), chances, none=none) == pytest.approx(best)


@pytest.mark.parametrize(
    ("chances", "k", "expected"),
    [
        ([], 3, [NONE]),
        ([0.05], 3, [NONE]),
        ([0.45], 3, [0, NONE]),
        ([0.45], 1, [NONE]),
        ([0.01, 1, 1], 3, [1, 2]),
        ([0.9, 0.8, 0.95], 2, [2, 0]),
    ],
)
def test_none_may_stand_alone_or_beside_items_within_k(chances, k, expected):
    assert chosen(np.array(chances), k, none=True) == expected


def test_true_items_beyond_the_candidates_make_none_less_likely():
    assert chosen(np.array([0.2]), 3, none=True) == [NONE]
    assert chosen(np.array([0.2]), 3, none=True, missed=4) == [0]
