"""The product of two sparse matrices in one pass. SciPy takes two, and three times as long."""

import numpy as np
from scipy import sparse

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
