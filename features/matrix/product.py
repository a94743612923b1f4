"""The product of two sparse matrices, or some entries of it, in one pass. SciPy takes two."""

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.compiled import Float32s, Int32s, Int64s, compiled


def product(left: sparse.csr_array, right: sparse.csr_array) -> sparse.csr_array:
    """`left @ right` in float32, for a block of rows. A row's columns are in no order.

    A `right` that isn't float32 with int32 indices is copied.
    """
    height, width = left.shape[0], right.shape[1]
    lengths = right.indptr[left.indices + 1] - right.indptr[left.indices]
    terms = np.diff(np.append(0, np.cumsum(lengths, dtype=np.int64))[left.indptr])
    size = int(terms.clip(max=width).sum()) + 1
    values, columns = np.empty(size, np.float32), np.empty(size, np.int32)
    starts, sums = np.zeros(height + 1, np.int32), np.zeros(width, np.float32)
    factors = left.indptr, left.indices, left.data, right.indptr, right.indices, right.data
    _multiply(*factors, terms, sums, starts, columns, values)
    entries = values[: starts[-1]], columns[: starts[-1]], starts
    return sparse.csr_array(entries, shape=(height, width))


@compiled
def _multiply(
    left_starts: Int32s,
    left_columns: Int32s,
    left_values: Float32s,
    right_starts: Int32s,
    right_columns: Int32s,
    right_values: Float32s,
    terms: Int64s,  # (rows,) how many multiplications each takes
    sums: Float32s,  # (columns,) the current row, and all zero between rows
    starts: Int32s,
    columns: Int32s,
    values: Float32s,
) -> None:
    at = np.uint32  # which spares Numba's test for negative indices
    for row in range(len(terms)):
        first = end = np.int64(starts[row])
        # To scan a whole row is faster than to note the columns of as many terms.
        whole = terms[row] >= len(sums)
        for entry in range(left_starts[row], left_starts[row + 1]):
            weight, middle = left_values[entry], left_columns[entry]
            for other in range(at(right_starts[middle]), at(right_starts[middle + 1])):
                column = at(right_columns[at(other)])
                if not whole:
                    columns[at(end)] = column
                    end += sums[column] == 0
                sums[column] += weight * right_values[at(other)]

        noted, end = len(sums) if whole else end - first, first
        for place in range(noted):
            column = at(place) if whole else at(columns[at(first + place)])
            columns[at(end)], values[at(end)] = column, sums[column]
            end += sums[column] != 0
            sums[column] = 0
        starts[row + 1] = end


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
