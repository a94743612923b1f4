"""Sparse-matrix operations that features and models share."""

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints


def lookup(matrix: sparse.csr_array, rows: Ints, columns: Ints) -> Floats:
    """(pairs,) float32 entries of `matrix`."""
    if len(rows) == 0:
        return np.zeros(0, np.float32)
    if matrix.shape[0] * matrix.shape[1] < 16 * len(rows):
        return matrix.toarray()[rows, columns].astype(np.float32, copy=False)
    # Sorted rows let scipy bisect them.
    matrix.sum_duplicates()
    return matrix[rows, columns].astype(np.float32, copy=False)


def pair_dots(left: sparse.csr_array, right: sparse.csr_array, rows: Ints, columns: Ints) -> Floats:
    """(pairs,) entries of `left @ right.T`, for a `right` with few entries in a row."""
    entries = right[columns]
    pair = np.repeat(np.arange(len(columns)), np.diff(entries.indptr))
    matched = lookup(left, rows[pair], entries.indices)
    return np.bincount(pair, matched * entries.data, len(columns)).astype(np.float32)


def scale_rows(matrix: sparse.csr_array, factors: Floats) -> sparse.csr_array:
    data = matrix.data * np.repeat(factors, np.diff(matrix.indptr)).astype(matrix.dtype)
    return sparse.csr_array((data, matrix.indices.copy(), matrix.indptr.copy()), shape=matrix.shape)


def row_shares(matrix: sparse.csr_array) -> sparse.csr_array:
    """Each row divided by its sum."""
    return scale_rows(matrix, 1 / np.maximum(matrix.sum(axis=1), 1e-30))


def unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    """Each row divided by its length, so that products of rows are cosines."""
    return scale_rows(matrix, 1 / np.sqrt(np.maximum(matrix.power(2).sum(axis=1), 1e-30)))
