"""Sparse-matrix operations that features and models share."""

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.features.matrix.product import product_at

# `lookup` reads all of a matrix that has under this many entries for each requested pair.
ENTRIES_PER_PAIR = 16


def lookup(matrix: sparse.csr_array, rows: Ints, columns: Ints) -> Floats:
    """(pairs,) float32 entries of `matrix`."""
    (height, width), budget = matrix.shape, ENTRIES_PER_PAIR * len(rows)
    if len(rows) == 0:
        return np.zeros(0, np.float32)
    # A product's indices are unsorted, and to sort them would cost more than to read them all.
    if (matrix.nnz < budget or not matrix.has_sorted_indices) and _ascend(rows):
        identity = sparse.eye_array(height, dtype=np.float32, format="csr")
        return product_at(identity, matrix, rows, columns)
    if height * width < budget:
        return matrix.toarray()[rows, columns].astype(np.float32, copy=False)
    matrix = matrix if matrix.has_sorted_indices else matrix.sorted_indices()
    return matrix[rows, columns].astype(np.float32, copy=False)


def _ascend(rows: Ints) -> bool:
    return bool(rows[0] >= 0 and (rows[1:] >= rows[:-1]).all())


def in_32_bits(matrix: sparse.csr_array) -> sparse.csr_array:
    """With float32 values and int32 indices. An array that is so already isn't copied."""
    indices, starts = (np.asarray(part, np.int32) for part in (matrix.indices, matrix.indptr))
    return sparse.csr_array((np.asarray(matrix.data, np.float32), indices, starts), matrix.shape)


def rows_of(matrix: sparse.csr_array) -> Ints:
    """(nonzeros,) the row index of each."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def row_sums_at(matrix: sparse.csr_array, values: Floats | Ints) -> Floats:
    """(rows,) the sum of the (columns,) `values` at each row's entries."""
    ones = np.ones(matrix.nnz, np.float32)
    entries = sparse.csr_array((ones, matrix.indices, matrix.indptr), shape=matrix.shape)
    return entries @ values.astype(np.float32, copy=False)


def pair_dots(left: sparse.csr_array, right: sparse.csr_array, rows: Ints, columns: Ints) -> Floats:
    """(pairs,) entries of `left @ right.T`, for a `right` with few entries in a row."""
    entries = right[columns]
    pair = rows_of(entries)
    matched = lookup(left, rows[pair], entries.indices)
    return np.bincount(pair, matched * entries.data, len(columns)).astype(np.float32)


def scale_rows(matrix: sparse.csr_array, factors: Floats) -> sparse.csr_array:
    data = matrix.data * np.repeat(factors, np.diff(matrix.indptr)).astype(matrix.dtype)
    return sparse.csr_array((data, matrix.indices.copy(), matrix.indptr.copy()), shape=matrix.shape)


def scale_columns(matrix: sparse.csr_array, factors: Floats) -> sparse.csr_array:
    data = matrix.data * factors[matrix.indices].astype(matrix.dtype)
    return sparse.csr_array((data, matrix.indices.copy(), matrix.indptr.copy()), shape=matrix.shape)


def row_shares(matrix: sparse.csr_array) -> sparse.csr_array:
    """Each row divided by its sum."""
    return scale_rows(matrix, 1 / np.maximum(matrix.sum(axis=1), 1e-30))


def unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    """Each row divided by its length, so that products of rows are cosines."""
    return scale_rows(matrix, 1 / np.sqrt(np.maximum(matrix.power(2).sum(axis=1), 1e-30)))
