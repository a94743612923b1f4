import numpy as np
import pytest
from scipy import sparse

from shortlist.models.scores import (
    DenseScores,
    SharedScores,
    SparseScores,
    best_columns,
    pair_ranks,
    top_pairs,
)

AWKWARD = [np.nan, -np.inf, -3e38, -2, -1e-40, -0.0, 0.0, 1e-40, 1, 1, 2.5, np.inf]


def sorted_by_hand(values, n, ids=None, skip=()):
    """Python's sort is stable, so ties stay in order."""
    ids = range(len(values)) if ids is None else ids
    scored = [(i, v) for i, v in zip(ids, values, strict=True) if i not in skip and v == v]
    best = [i for i, _ in sorted(scored, key=lambda pair: -pair[1])]
    return (best + [-1] * n)[:n]


def owned(rng, shape):
    return rng.random(shape) < np.linspace(0, 1, shape[0])[:, None]


@pytest.mark.parametrize("n", [1, 5, 19, 20, 1000])
def test_best_columns_agree_with_a_stable_sort_on_ties_signs_and_gaps(n):
    values = np.random.default_rng(0).choice(AWKWARD, (30, 20)).astype(np.float32)
    before = values.copy()
    assert best_columns(values, n).tolist() == [sorted_by_hand(row, n) for row in values]
    np.testing.assert_array_equal(values, before)


@pytest.mark.parametrize("n", [1, 4, 30])
def test_dense_scores_rank_their_own_items_without_the_skipped(n):
    rng = np.random.default_rng(1)
    items, skip = rng.permutation(15)[:10], owned(rng, (12, 15))
    values = rng.choice(AWKWARD, (12, 10)).astype(np.float32)
    assert DenseScores(items, values).top(n, sparse.csr_array(skip)).tolist() == [
        sorted_by_hand(row, n, items, np.flatnonzero(own))
        for row, own in zip(values, skip, strict=True)
    ]


@pytest.mark.parametrize("n", [1, 4, 30])
def test_shared_scores_reach_past_what_each_user_owns(n):
    rng = np.random.default_rng(2)
    items, values, skip = rng.permutation(15), np.arange(15.0)[::-1] // 2, owned(rng, (8, 15))
    for height in range(1, 9):
        top = SharedScores(items, values, height).top(n, sparse.csr_array(skip[:height]))
        assert top.tolist() == [
            sorted_by_hand(values, n, items, np.flatnonzero(own)) for own in skip[:height]
        ]


@pytest.mark.parametrize("n", [1, 4, 30])
def test_sparse_scores_rank_only_positive_entries(n):
    rng = np.random.default_rng(3)
    values, skip = rng.integers(-1, 3, (12, 15)).astype(np.float32), owned(rng, (12, 15))
    top = SparseScores(sparse.csr_array(values)).top(n, sparse.csr_array(2.0 * skip))
    expected = np.where((values > 0) & ~skip, values, np.nan)
    assert top.tolist() == [sorted_by_hand(row, n) for row in expected]


@pytest.mark.parametrize(
    "scores",
    [
        DenseScores(np.array([4, 1]), np.array([[3.0, 2.0], [3.0, 2.0]])),
        SharedScores(np.array([4, 1]), np.array([3.0, 2.0]), 2),
        SparseScores(sparse.csr_array(np.array([[0, 2.0, 0, 0, 3, -1]] * 2))),
    ],
)
def test_a_pair_with_no_score_is_nan(scores):
    found = scores.at(np.array([0, 0, 1, 1]), np.array([1, 2, 4, 5]))
    np.testing.assert_array_equal(found, [2, np.nan, 3, np.nan])
    assert found.dtype == np.float32
    assert len(scores.at(np.arange(0), np.arange(0))) == 0


@pytest.mark.parametrize(
    "scores",
    [
        DenseScores(np.arange(0), np.zeros((2, 0))),
        SharedScores(np.arange(0), np.zeros(0), 2),
        SparseScores(sparse.csr_array((2, 3))),
    ],
)
def test_scores_of_no_items_give_empty_lists(scores):
    assert scores.top(2, sparse.csr_array((2, 3))).tolist() == [[-1, -1], [-1, -1]]
    assert np.isnan(scores.at(np.array([1]), np.array([2]))).all()


def test_pairs_are_ranked_within_their_row_with_nan_last():
    rows, items = np.array([0, 0, 0, 2, 2, 2]), np.array([5, 6, 7, 8, 9, 10])
    scores = np.array([1, 3, 1, np.nan, -2, -1])
    assert pair_ranks(rows, scores).tolist() == [1, 0, 2, 2, 1, 0]
    assert top_pairs(rows, items, scores, 4, 3).tolist() == [
        [6, 5, 7],
        [-1, -1, -1],
        [10, 9, -1],
        [-1, -1, -1],
    ]
