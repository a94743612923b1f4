"""The sparse product against NumPy's dense one."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from shortlist.features.matrix.product import product, product_at


@pytest.mark.parametrize("density", [0, 0.02, 0.15, 1])
def test_a_product_holds_each_nonzero_once(density):
    rng = np.random.default_rng(0)
    left, right = (
        rng.integers(-3, 4, shape) * (rng.random(shape) < density) for shape in [(50, 40), (40, 30)]
    )
    found = product(sparse.csr_array(left), sparse.csr_array(right))
    assert_array_equal(found.toarray(), left @ right)
    assert found.nnz == np.count_nonzero(left @ right)


def test_a_sum_that_passes_through_zero_is_listed_once():
    right = sparse.csr_array(np.pad([[2], [-2], [5]], [(0, 0), (0, 9)]))
    found = product(sparse.csr_array(np.ones((1, 3))), right)
    assert (found.indices.tolist(), found.data.tolist()) == ([0], [5])


def test_entries_of_a_product_are_scipys_to_the_last_bit():
    rng = np.random.default_rng(0)
    left, right = (sparse.csr_array(rng.normal(size=(40, 40)).clip(0), dtype="f4") for _ in "lr")
    rows, columns = rng.integers(40, size=(2, 500))
    for order in slice(None), np.argsort(rows):
        found = product_at(left, right, rows[order], columns[order])
        assert_array_equal(found, (left @ right).toarray()[rows[order], columns[order]])
    with pytest.raises(IndexError):
        product_at(left, right, rows, columns + 1)
