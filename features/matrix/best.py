"""The top n of each row, without a full sort. Ties go to the lower column."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import NO_ITEM, Floats, Ints
from shortlist.features.matrix.groupwise import places
from shortlist.features.matrix.sparse import lookup

# A row is cut into PARTS × n parts. The n-th highest of their maxima is a threshold that few more
# than n values reach.
PARTS = 3


@dataclass(frozen=True)
class Best:
    """Each row's best items, the best first."""

    items: Ints  # (rows, n) padded with NO_ITEM
    scores: Floats  # (rows, n) float32, padded with NaN

    @classmethod
    def of_pairs(cls, rows: Ints, items: Ints, scores: Floats, height: int, n: int) -> Self:
        """From distinct (row, item) pairs, sorted by row. NaN scores are skipped."""
        if not (scored := ~np.isnan(scores)).all():
            rows, items, scores = rows[scored], items[scored], scores[scored]
        items, scores = _sorted_within_rows(rows, items, scores, height)
        place = places(rows)
        kept = np.flatnonzero(place < n)
        best = cls(
            np.full((height, n), NO_ITEM, np.int32), np.full((height, n), np.nan, np.float32)
        )
        cells = rows[kept] * n + place[kept]
        best.items.ravel()[cells], best.scores.ravel()[cells] = items[kept], scores[kept]
        return best

    @classmethod
    def of_table(cls, values: Floats, n: int, skip: sparse.csr_array | None = None) -> Self:
        """From (rows, columns) values, without the pairs in `skip`."""
        (height, width), parts = values.shape, PARTS * n
        thresholds = np.full(height, -np.inf, np.float32)
        if (size := width // parts) > 1:
            tops = np.fmax.reduce(values[:, : size * parts].reshape(height, size, parts), axis=1)
            thresholds = _thresholds(tops, n, skip)
        cells = np.flatnonzero(values >= thresholds[:, None])
        rows, columns = np.divmod(cells, max(width, 1))
        return cls._without(rows, columns, values[rows, columns], skip, height, n)

    @classmethod
    def of_matrix(
        cls, values: sparse.csr_array, n: int, skip: sparse.csr_array | None = None
    ) -> Self:
        """From the positive entries of a sparse matrix, without the pairs in `skip`."""
        return cls._without(*_contenders(values, n, skip), skip, values.shape[0], n)

    @classmethod
    def _without(
        cls,
        rows: Ints,
        items: Ints,
        scores: Floats,
        skip: sparse.csr_array | None,
        height: int,
        n: int,
    ) -> Self:
        if skip is not None and skip.nnz:
            scores = np.where(lookup(skip, rows, items) == 0, scores, np.float32(np.nan))
        return cls.of_pairs(rows, items, scores, height, n)

    def renamed(self, items: Ints) -> "Best":
        """With each column number c replaced by `items[c]`."""
        return Best(np.append(items, NO_ITEM).astype(np.int32)[self.items], self.scores)

    def take(self, rows: Ints) -> "Best":
        return Best(self.items[rows], self.scores[rows])

    def first(self, n: int) -> "Best":
        return Best(self.items[:, :n], self.scores[:, :n])

    def matrix(self, width: int) -> sparse.csr_array:
        filled = self.items != NO_ITEM
        starts = np.append(0, np.cumsum(filled.sum(axis=1))).astype(np.int32)
        entries = self.scores[filled], self.items[filled], starts
        return sparse.csr_array(entries, shape=(len(self.items), width))


def top_per_row(matrix: sparse.csr_array, n: int) -> sparse.csr_array:
    """The `n` highest positive entries in each row."""
    rows, columns, values = _contenders(matrix, n, None)
    columns, values = _sorted_within_rows(rows, columns, values, matrix.shape[0])
    kept = np.flatnonzero(places(rows) < n)
    starts = np.searchsorted(rows[kept], np.arange(matrix.shape[0] + 1)).astype(np.int32)
    return sparse.csr_array((values[kept], columns[kept], starts), shape=matrix.shape)


def _contenders(
    values: sparse.csr_array, n: int, skip: sparse.csr_array | None
) -> tuple[Ints, Ints, Floats]:
    """The row, column and value of the positive entries that could be among a row's best."""
    parts, lengths = PARTS * n, np.diff(values.indptr)
    thresholds = np.full(len(lengths), np.finfo(np.float32).smallest_subnormal, values.dtype)
    if len(long := np.flatnonzero(lengths > 2 * parts)):
        cuts = values.indptr[long, None] + lengths[long, None] // parts * np.arange(parts + 1)
        tops = np.maximum.reduceat(np.append(values.data, values.dtype.type(0)), cuts.ravel())
        found = _thresholds(
            tops.reshape(cuts.shape)[:, :-1], n, None if skip is None else skip[long]
        )
        thresholds[long] = np.maximum(thresholds[long], found)
    kept = np.flatnonzero(values.data >= np.repeat(thresholds, lengths))
    counts = np.diff(np.searchsorted(kept, values.indptr))
    return np.repeat(np.arange(len(lengths)), counts), values.indices[kept], values.data[kept]


def _thresholds(tops: Floats, n: int, skip: sparse.csr_array | None) -> Floats:
    """(rows,) a threshold that at least `n` unskipped entries reach, or else -inf."""
    needed = n + (np.zeros(len(tops), int) if skip is None else np.diff(skip.indptr))
    descending = -np.sort(-tops, axis=1)
    thresholds = descending[np.arange(len(tops)), needed.clip(max=tops.shape[1]) - 1]
    return np.where((needed > tops.shape[1]) | np.isnan(thresholds), -np.inf, thresholds).astype(
        tops.dtype
    )


def _sorted_within_rows(
    rows: Ints, items: Ints, scores: Floats, height: int
) -> tuple[Ints, Floats]:
    """The items and scores, each row's highest first.

    A row, a score and an item are packed into one 64-bit number, as a plain sort of numbers is
    ten times as fast as an argsort. Rows go in slabs of as many as the spare bits can number.
    """
    item_bits = int(items.max(initial=1)).bit_length()
    slab = 2 ** (32 - item_bits)
    keys = rows.astype(np.uint64) << 32
    keys |= _flipped((scores.astype(np.float32) + np.float32(0)).view(np.int32)).view(np.uint32)
    keys <<= item_bits  # which drops all of a row's number but its place in its slab
    keys |= items.astype(np.uint64)
    for start, end in pairwise(np.searchsorted(rows, np.arange(0, height + slab, slab))):
        keys[start:end].sort()
    bits = (keys >> item_bits).astype(np.uint32).view(np.int32)
    return (keys & (2**item_bits - 1)).astype(np.int32), _flipped(bits).view(np.float32)


def _flipped(bits: Ints) -> Ints:
    """Float bits as keys whose unsigned order is the floats' descending one. Its own inverse."""
    return bits ^ (~(bits >> 31) & 0x7FFFFFFF)
