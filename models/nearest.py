"""Each row's few highest values, without ever holding a table of all rows by all columns."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import Floats
from shortlist.models.scores import best_columns, pair_ranks

_CHUNK_CELLS = 2_000_000


def nearest(
    similarity: Callable[[slice], Floats], shape: tuple[int, int], n: int
) -> sparse.csr_array:
    """The `n` highest positive values in each row of a table that is made a few rows at a time."""
    height, width = shape
    step = max(_CHUNK_CELLS // max(width, 1), 1)
    chunks = [sparse.csr_array((0, width), dtype=np.float32)]
    for start in range(0, height, step):
        values = similarity(slice(start, min(start + step, height))).astype(np.float32, copy=False)
        columns = best_columns(values, min(n, width))
        best = np.take_along_axis(values, columns, axis=1)
        kept = best > 0
        places = np.nonzero(kept)[0], columns[kept]
        chunks.append(sparse.csr_array((best[kept], places), shape=values.shape))
    return sparse.vstack(chunks, format="csr")


def heaviest(matrix: sparse.csr_array, n: int) -> sparse.csr_array:
    """The `n` highest entries in each row. Ties go to the lower column."""
    pairs = matrix.sorted_indices().tocoo()
    kept = pair_ranks(pairs.row, pairs.data) < n
    return sparse.csr_array((pairs.data[kept], (pairs.row[kept], pairs.col[kept])), matrix.shape)


def overlap(
    measure: Literal["cosine", "jaccard"], both: Floats, left: Floats, right: Floats
) -> Floats:
    """The similarity of sets, from their sizes and what they share. Empty sets give 0."""
    scale = np.sqrt(left * right) if measure == "cosine" else left + right - both
    return both / np.maximum(scale, 1e-30)
