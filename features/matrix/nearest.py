"""Top-n neighbours, computed in chunks of rows so that the full matrix is never in memory."""

from collections.abc import Callable
from itertools import pairwise
from typing import Literal

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.features.matrix.best import Best, top_per_row
from shortlist.features.matrix.product import product
from shortlist.features.matrix.sparse import in_32_bits, row_sums_at, rows_of

# About this many values are held at a time.
CHUNK_CELLS = 2_000_000

# (rows, columns, values) -> new values.
Rescore = Callable[[Ints, Ints, Floats], Floats]


def nearest(
    similarity: Callable[[slice], Floats], shape: tuple[int, int], n: int
) -> sparse.csr_array:
    """The `n` highest positive values in each row. `similarity` gives a slice of the rows."""
    height, width = shape
    step = max(CHUNK_CELLS // max(width, 1), 1)
    chunks = [sparse.csr_array((0, width), dtype=np.float32)]
    for start in range(0, height, step):
        values = similarity(slice(start, min(start + step, height))).astype(np.float32, copy=False)
        chunks.append(Best.of_table(np.where(values > 0, values, np.nan), n).matrix(width))
    return sparse.vstack(chunks, format="csr")


def nearest_in_product(
    left: sparse.csr_array, right: sparse.csr_array, *, n: int, rescore: Rescore | None = None
) -> sparse.csr_array:
    """The `n` highest positive values in each row of a square product, without its diagonal.

    Time and memory depend on the factors' nonzeros, and not on the square of the rows.
    """
    right = in_32_bits(right)  # here, and not again for each chunk

    def rows(chunk: slice) -> sparse.csr_array:
        found = product(left[chunk], right)
        if rescore:
            values = rescore(rows_of(found) + chunk.start, found.indices, found.data)
            found.data = values.astype(np.float32)
        return found

    products = row_sums_at(left, np.diff(right.indptr))
    return nearest_in_rows(rows, np.minimum(products, left.shape[0]), n)


def nearest_in_rows(
    rows: Callable[[slice], sparse.csr_array], cells: Floats, n: int
) -> sparse.csr_array:
    """The top `n` of each row of a square matrix, without its diagonal.

    `rows` gives a slice of the matrix, and `cells` estimates each row's nonzeros.
    """
    starts = np.flatnonzero(np.diff(np.cumsum(cells, dtype=np.float64) // CHUNK_CELLS, prepend=-1))
    chunks = [sparse.csr_array((0, len(cells)), dtype=np.float32)]
    for start, end in pairwise([*starts, len(cells)]):
        chunk = rows(slice(start, end))
        chunk.data[rows_of(chunk) + start == chunk.indices] = 0
        chunks.append(top_per_row(chunk, n))
    return sparse.vstack(chunks, format="csr")


def overlap(
    measure: Literal["cosine", "jaccard"], both: Floats, left: Floats, right: Floats
) -> Floats:
    """The similarity of sets, from their sizes and what they share. Empty sets give 0."""
    scale = np.sqrt(left * right) if measure == "cosine" else left + right - both
    return both / np.maximum(scale, 1e-30)
