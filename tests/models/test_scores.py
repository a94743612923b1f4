import numpy as np
import pytest
from scipy import sparse

from shortlist.models.scores import (
    DenseScores,
    ItemVectors,
    SharedScores,
    SparseScores,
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


@pytest.mark.parametrize("n", [1, 4, 30])
def test_dense_scores_rank_their_own_items_without_the_skipped(n):
    rng = np.random.default_rng(1)
    items, skip = rng.permutation(15)[:10], owned(rng, (12, 15))
    values = rng.choice(AWKWARD, (12, 10)).astype(np.float32)
    assert DenseScores(items, values).best(n, sparse.csr_array(skip)).items.tolist() == [
        sorted_by_hand(row, n, items, np.flatnonzero(own))
        for row, own in zip(values, skip, strict=True)
    ]


@pytest.mark.parametrize("n", [1, 4, 30])
def test_shared_scores_reach_past_what_each_user_owns(n):
    rng = np.random.default_rng(2)
    items, values, skip = rng.permutation(15), np.arange(15.0)[::-1] // 2, owned(rng, (8, 15))
    for height in range(1, 9):
        top = SharedScores(items, values, height).best(n, sparse.csr_array(skip[:height])).items
        assert top.tolist() == [
            sorted_by_hand(values, n, items, np.flatnonzero(own)) for own in skip[:height]
        ]


@pytest.mark.parametrize("n", [1, 4, 30])
def test_sparse_scores_rank_only_positive_entries(n):
    rng = np.random.default_rng(3)
    values, skip = rng.integers(-1, 3, (12, 15)).astype(np.float32), owned(rng, (12, 15))
    top = SparseScores(sparse.csr_array(values)).best(n, sparse.csr_array(2.0 * skip)).items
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
    assert scores.best(2, sparse.csr_array((2, 3))).items.tolist() == [[-1, -1], [-1, -1]]
    assert np.isnan(scores.at(np.array([1]), np.array([2]))).all()


@pytest.mark.parametrize("pairs", [3, 2000])
def test_vector_scores_are_dot_products_plus_a_bias_for_few_pairs_or_many(pairs):
    rng = np.random.default_rng(4)
    tastes, vectors, bias = rng.integers(1, 9, (20, 4)), rng.integers(-9, 9, (50, 4)), np.arange(50)
    scores = ItemVectors.of(np.arange(50), vectors, bias, size=51, limit=5).scores(tastes)
    rows, items = np.sort(rng.integers(20, size=pairs)), rng.integers(51, size=pairs)
    expected = np.column_stack([tastes @ vectors.T + bias, np.full(20, np.nan)])
    np.testing.assert_array_equal(scores.at(rows, items), expected[rows, items])
    assert scores.best(3).items.tolist() == [sorted_by_hand(row[:5], 3) for row in expected]
