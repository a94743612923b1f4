"""Sparse-matrix operations that features and models share."""

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.compiled import Float32s, Int32s, compiled

# `lookup` reads all of a matrix that has under this many entries for each requested pair.
ENTRIES_PER_PAIR = 16


def lookup(matrix: sparse.csr_array, rows: Ints, columns: Ints) -> Floats:
    """(pairs,) float32 entries of `matrix`."""
    (height, width), budget = matrix.shape, ENTRIES_PER_PAIR * len(rows)
    if len(rows) == 0:
        return np.zeros(0, np.float32)
    # A product's indices are unsorted, and to sort them would cost more than to read them all.
    if (matrix.nnz < budget or not matrix.has_sorted_indices) and _ascend(rows):
        return product_at(
            sparse.eye_array(height, dtype=np.float32, format="csr"), matrix, rows, columns
        )
    if height * width < budget:
        return matrix.toarray()[rows, columns].astype(np.float32, copy=False)
    matrix = matrix if matrix.has_sorted_indices else matrix.sorted_indices()
    return matrix[rows, columns].astype(np.float32, copy=False)


def _ascend(rows: Ints) -> bool:
    return bool(rows[0] >= 0 and (rows[1:] >= rows[:-1]).all())


def product_at(
    left: sparse.csr_array, right: sparse.csr_array, rows: Ints, columns: Ints
) -> Floats:
    """(pairs,) float32 entries of `left @ right`, which isn't built. Fast if `rows` ascend."""
    values, sums = np.empty(len(rows), np.float32), np.zeros(right.shape[1], np.float32)
    if rows.max(initial=-1) >= left.shape[0] or columns.max(initial=-1) >= len(sums):
        raise IndexError(f"a pair is outside the {left.shape[0]} rows and {len(sums)} columns")
    _read_product(
        *(left.indptr, left.indices, left.data, right.indptr, right.indices, right.data),
        *(rows, columns, sums, values),
    )
    return values


@compiled
def _read_product(
    left_starts: Int32s,
    left_columns: Int32s,
    left_values: Float32s,
    right_starts: Int32s,
    right_columns: Int32s,
    right_values: Float32s,
    rows: Int32s,
    columns: Int32s,
    sums: Float32s,  # one row of the product, which is right only at the columns asked for
    values: Float32s,
) -> None:
    first = end = 0
    while first < len(rows):
        row = rows[first]
        while end < len(rows) and rows[end] == row:
            sums[columns[end]], end = 0, end + 1
        for entry in range(left_starts[row], left_starts[row + 1]):
            inner, weight = left_columns[entry], left_values[entry]
            for link in range(np.uint64(right_starts[inner]), np.uint64(right_starts[inner + 1])):
                sums[np.uint32(right_columns[link])] += weight * right_values[link]
        for pair in range(first, end):
            values[pair] = sums[columns[pair]]
        first = end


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
