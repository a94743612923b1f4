"""Each row's highest values and nearest columns, against sorting every row."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from shortlist.features.matrix import nearest
from shortlist.features.matrix.best import Best
from shortlist.features.matrix.sparse import lookup

AWKWARD = [np.nan, -np.inf, -3e38, -2, -1e-40, -0.0, 0.0, 1e-40, 1, 1, 2.5, np.inf]
lengths = pytest.mark.parametrize("n", [1, 5, 19, 400])


def assert_sorted(best, values, n):
    """Python's sort is stable, so ties stay in the order of their columns."""
    for items, scores, row in zip(best.items, best.scores, values, strict=True):
        columns = sorted(np.flatnonzero(~np.isnan(row)), key=lambda column: -row[column])[:n]
        assert items.tolist() == (columns + [-1] * n)[:n]
        assert_array_equal(scores, np.append(row[columns], [np.nan] * n)[:n])


@pytest.fixture(params=["awkward", "distinct", "rising", "equal"])
def values(request):
    rng, shape = np.random.default_rng(0), (24, 307)
    return {
        "awkward": rng.choice(AWKWARD, shape),
        "distinct": np.where(
            rng.random(shape) < rng.random((24, 1)), rng.normal(size=shape), np.nan
        ),
        "rising": np.broadcast_to(np.arange(307), shape),
        "equal": np.ones(shape),
    }[request.param].astype(np.float32)


@pytest.fixture(params=[0, 0.01, 1], ids=lambda share: f"skip up to {share}")
def skip(request, values):
    """The highest values of each row, more of them in the later rows."""
    places = np.argsort(np.argsort(-values, axis=1), axis=1)
    return places < np.linspace(0, request.param * values.shape[1], len(values))[:, None]


@lengths
def test_the_best_of_a_table_agree_with_a_stable_sort(values, skip, n):
    before = values.copy()
    best = Best.of_table(values, n, sparse.csr_array(skip))
    assert_sorted(best, np.where(skip, np.nan, values), n)
    assert_array_equal(values, before)


@lengths
def test_the_best_of_a_sparse_matrix_are_its_highest_positive_entries(values, skip, n):
    matrix = sparse.csr_array(np.where(np.isnan(values), 0, values))
    best = Best.of_matrix(matrix, n, sparse.csr_array(skip))
    assert_sorted(best, np.where(skip | ~(values > 0), np.nan, values), n)


@lengths
def test_the_best_of_pairs_agree_with_a_stable_sort(values, n):
    rows, items = np.indices(values.shape).reshape(2, -1)
    assert_sorted(Best.of_pairs(rows, items, values.ravel(), len(values), n), values, n)


def test_item_numbers_near_two_billion_keep_their_rows_apart():
    rows, items = np.arange(9).repeat(2), np.tile([2**31 - 1, 7], 9)
    best = Best.of_pairs(rows, items, np.tile([1.0, 2, 2, 1], 5)[:18], 10, 1)
    assert best.items[:, 0].tolist() == [7, 2**31 - 1] * 4 + [7, -1]


def kept_by_hand(table, n):
    table = np.maximum(table, 0)
    places = np.argsort(np.argsort(-table, axis=1, kind="stable"), axis=1)
    return np.where(places < n, table, 0)


@pytest.mark.parametrize("cells", [50, 1_000_000])
@pytest.mark.parametrize("n", [1, 4, 100])
def test_the_nearest_agree_with_the_whole_table_however_it_is_chunked(n, cells, monkeypatch):
    monkeypatch.setattr(nearest, "CHUNK_CELLS", cells)
    rng = np.random.default_rng(0)
    factors = [
        (rng.integers(1, 4, shape) * (rng.random(shape) < 0.15)).astype(np.float32)
        for shape in [(60, 20), (20, 60)]
    ]
    table = np.linalg.multi_dot(factors)
    found = nearest.nearest_in_product(*map(sparse.csr_array, factors), n=n)
    assert_array_equal(found.toarray(), kept_by_hand(table * (1 - np.eye(60)), n))
    signed = table - 3
    for found in (
        nearest.nearest(lambda rows: signed[rows], signed.shape, n),
        nearest.top_per_row(sparse.csr_array(signed), n),
    ):
        assert_array_equal(found.toarray(), kept_by_hand(signed, n))


@pytest.mark.parametrize("share", [0, 0.002, 0.03, 1])
@pytest.mark.parametrize("step", [1, -1], ids=["ascending", "descending"])
def test_looking_up_pairs_in_an_unsorted_product_gives_its_entries(share, step):
    rng = np.random.default_rng(0)
    left, right = (rng.random((2, 80, 80)) < 0.015).astype(np.float32)
    rows, columns = (axis[::step] for axis in np.nonzero(rng.random((80, 80)) < share))
    product = sparse.csr_array(left) @ sparse.csr_array(right + np.eye(80, dtype=np.float32))
    assert_array_equal(lookup(product, rows, columns), (left @ right + left)[rows, columns])


def test_more_rows_of_scores_than_users_are_refused():
    with pytest.raises(IndexError, match="3 rows of scores for 2 users"):
        Best.of_table(np.ones((3, 4)), 1, sparse.csr_array((2, 4)))
