"""The top n of each row, without a full sort. Ties go to the lower column."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import NO_ITEM, Floats, Ints
from shortlist.competition.compiled import Float32s, Int32s, Int64s, compiled

LOW_BITS = 2**31 - 1
LEAST_POSITIVE = float(np.finfo(np.float32).smallest_subnormal)


@dataclass(frozen=True)
class Best:
    """Each row's best items, the best first."""

    items: Ints  # (rows, n) padded with NO_ITEM
    scores: Floats  # (rows, n) float32, padded with NaN

    @classmethod
    def of_pairs(cls, rows: Ints, items: Ints, scores: Floats, height: int, n: int) -> Self:
        """From distinct (row, item) pairs, sorted by row. NaN scores are skipped."""
        starts = np.searchsorted(rows, np.arange(height + 1, dtype=rows.dtype))
        return cls._of(_Rows(starts, starts, items, scores), n)

    @classmethod
    def of_table(cls, values: Floats, n: int, skip: sparse.csr_array | None = None) -> Self:
        """From (rows, columns) values, without the pairs in `skip`."""
        height, width = values.shape
        starts = np.arange(height + 1) * width
        return cls._of(_Rows(starts, 0 * starts, np.arange(width), values.ravel()), n, skip)

    @classmethod
    def of_matrix(
        cls, values: sparse.csr_array, n: int, skip: sparse.csr_array | None = None
    ) -> Self:
        """From the positive entries of a sparse matrix, without the pairs in `skip`."""
        return cls._of(_Rows.positive_in(values), n, skip)

    @classmethod
    def _of(cls, rows: "_Rows", n: int, skip: sparse.csr_array | None = None) -> Self:
        height = len(rows.starts) - 1
        items, scores = rows.best(np.arange(height + 1) * n, skip)
        return cls(items.reshape(height, n), scores.reshape(height, n))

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
    slots = np.append(0, np.diff(matrix.indptr).clip(max=n).cumsum())
    columns, values = _Rows.positive_in(matrix).best(slots)
    filled = np.flatnonzero(columns != NO_ITEM)
    starts = np.searchsorted(filled, slots).astype(np.int32)
    return sparse.csr_array((values[filled], columns[filled], starts), shape=matrix.shape)


@dataclass(frozen=True)
class _Rows:
    """Rows of scored items, laid end to end."""

    starts: Ints  # (rows + 1,) in `scores`
    item_starts: Ints  # (rows,) in `items`, which the rows of a table share
    items: Ints
    scores: Floats
    least: float = -np.inf  # Lower scores are skipped, as NaN is.

    @classmethod
    def positive_in(cls, matrix: sparse.csr_array) -> Self:
        return cls(matrix.indptr, matrix.indptr, matrix.indices, matrix.data, LEAST_POSITIVE)

    def best(self, slots: Ints, skip: sparse.csr_array | None = None) -> tuple[Ints, Floats]:
        """Items and scores, with a row's best from `slots[row]` up to `slots[row + 1]`."""
        items = np.full(slots[-1], NO_ITEM, np.int32)
        scores = np.full(slots[-1], np.nan, np.float32)
        if skip is None:
            skip = sparse.csr_array((len(slots) - 1, 0))
        if skip.shape[0] != len(slots) - 1:
            raise IndexError(f"there are {len(slots) - 1} rows of scores for {skip.shape[0]} users")
        keys, ends = np.empty((2, 2 * np.diff(slots).max(initial=0) + 1), np.int64)
        _select(
            *(self.starts, self.item_starts, self.items, self.scores, self.least),
            *(skip.indptr, skip.indices, skip.data, np.zeros(skip.shape[1], np.int32)),
            *(keys, ends, slots, items, scores),
        )
        return items, scores


@compiled
def _select(
    starts: Int64s,
    item_starts: Int64s,
    items: Int32s,
    scores: Float32s,
    least: float,
    skip_starts: Int64s,
    skip_items: Int32s,
    skip_values: Float32s,
    skipped_in: Int32s,  # (items,) one more than the last row that skips each
    keys: Int64s,
    ends: Int64s,  # the stack of the parts of `keys` that are yet to be sorted
    slots: Int64s,
    best_items: Int32s,
    best_scores: Float32s,
) -> None:
    """Collect the entries that reach a floor. When there are over 2n, keep n and raise the floor.

    A score's bits and its item are packed into one key, so that the lower key is the better.
    """
    for row in range(len(starts) - 1):
        for entry in range(skip_starts[row], skip_starts[row + 1]):
            if skip_values[entry]:
                skipped_in[skip_items[entry]] = row + 1
        n, entry, end = slots[row + 1] - slots[row], starts[row], starts[row + 1]
        count, floor, shift = 0, np.float32(least), item_starts[row] - entry
        while entry < end:
            while entry < end:
                score, entry = scores[np.uint64(entry)], entry + 1
                if score >= floor:
                    item = items[entry - 1 + shift]
                    bits = np.int64(np.float32(score + np.float32(0)).view(np.int32))  # no -0
                    keys[count] = ~(bits ^ (bits >> 31 & LOW_BITS)) << 32 | item
                    count += item >= len(skipped_in) or skipped_in[item] <= row
                    if count > 2 * n:
                        break

            # A partial quicksort. Only at the row's end do the first n need to be in order.
            low, depth, ends[0] = 0, 0, count
            while low < n and depth >= 0:
                high = ends[depth]
                if high - low < 2 or (entry < end and high <= n):
                    low, depth = high + 1, depth - 1
                    continue
                middle = (low + high) >> 1
                pivot, keys[middle], cut = keys[middle], keys[high - 1], low
                for place in range(low, high - 1):  # Always swapping beats a mispredicted branch.
                    key, keys[np.uint64(place)] = keys[np.uint64(place)], keys[np.uint64(cut)]
                    keys[np.uint64(cut)] = key
                    cut += key < pivot
                keys[high - 1], keys[cut] = keys[cut], pivot
                depth += 1
                ends[depth] = cut

            count, floor = min(count, n), np.float32(np.inf)
            for place in range(count):
                bits = ~(keys[place] >> 32)
                score = np.int32(bits ^ (bits >> 31 & LOW_BITS)).view(np.float32)
                best_items[slots[row] + place] = keys[place] & LOW_BITS
                best_scores[slots[row] + place], floor = score, score if score < floor else floor
