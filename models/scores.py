"""A model's scores for a block of users, and the best items by them."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import NO_ITEM, Floats, Ints
from shortlist.features.matrices import lookup


class Scores(Protocol):
    """Rows are the block's users. Higher is better, and NaN means no opinion."""

    def top(self, n: int, skip: sparse.csr_array | None = None) -> Ints:
        """(rows, n) the best items first, padded with NO_ITEM, without the pairs in `skip`."""

    def at(self, rows: Ints, items: Ints) -> Floats:
        """(pairs,) float32 scores."""


@dataclass(frozen=True)
class DenseScores:
    """Every user's scores for one shared list of items. Ties go to the earlier item in it."""

    items: Ints  # (columns,)
    values: Floats  # (rows, columns)

    def top(self, n: int, skip: sparse.csr_array | None = None) -> Ints:
        values = self.values.astype(np.float32)
        if skip is not None:
            values[skip[:, self.items].nonzero()] = np.nan
        return np.append(self.items, [NO_ITEM]).astype(np.int32)[best_columns(values, n)]

    def at(self, rows: Ints, items: Ints) -> Floats:
        column_of = np.full(max(self.items.max(initial=0), items.max(initial=0)) + 1, -1)
        column_of[self.items] = np.arange(len(self.items))
        columns = column_of[items]
        scores = np.full(len(rows), np.nan, np.float32)
        scored = np.flatnonzero(columns >= 0)
        scores[scored] = self.values[rows[scored], columns[scored]]
        return scores


@dataclass(frozen=True)
class SharedScores:
    """The same scores for every user."""

    items: Ints  # (columns,) best first
    values: Floats  # (columns,)
    rows: int

    def top(self, n: int, skip: sparse.csr_array | None = None) -> Ints:
        skipped = 0 if skip is None else np.diff(skip.indptr).max(initial=0)
        return self._dense(n + skipped).top(n, skip)

    def at(self, rows: Ints, items: Ints) -> Floats:
        return self._dense(len(self.items)).at(rows, items)

    def _dense(self, width: int) -> DenseScores:
        values = self.values[:width]
        return DenseScores(self.items[:width], np.broadcast_to(values, (self.rows, len(values))))


@dataclass(frozen=True)
class SparseScores:
    """Positive scores for a few items of each user. Ties go to the lower item number."""

    values: sparse.csr_array  # (rows, items)

    def top(self, n: int, skip: sparse.csr_array | None = None) -> Ints:
        values = self.values if skip is None else self.values - self.values.multiply(skip != 0)
        pairs = values.sorted_indices().tocoo()
        liked = pairs.data > 0
        return top_pairs(pairs.row[liked], pairs.col[liked], pairs.data[liked], values.shape[0], n)

    def at(self, rows: Ints, items: Ints) -> Floats:
        scores = lookup(self.values, rows, items)
        return np.where(scores > 0, scores, np.float32(np.nan))


def best_columns(values: Floats, n: int) -> Ints:
    """(rows, n) the columns of each row's highest values, best first, padded with -1."""
    keys = _descending(values)
    keys |= np.arange(values.shape[1], dtype=np.uint64)
    if n < keys.shape[1]:
        keys.partition(n, axis=1)
    keys = np.sort(keys[:, :n], axis=1)
    columns = np.full((len(values), n), -1, np.int32)
    columns[:, : keys.shape[1]] = np.where(keys >> 32 == _LAST, -1, keys.astype(np.int32))
    return columns


def pair_ranks(rows: Ints, scores: Floats) -> Ints:
    """Each pair's place within its row, from 0. `rows` ascends; ties keep their order."""
    order = np.argsort(rows.astype(np.uint64) << 32 | _descending(scores) >> 32, kind="stable")
    ranks = np.empty(len(rows), np.int32)
    sizes = np.bincount(rows)
    ranks[order] = np.arange(len(rows)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return ranks


def top_pairs(rows: Ints, items: Ints, scores: Floats, height: int, n: int) -> Ints:
    """(height, n) each row's best items, padded with NO_ITEM. `rows` ascends."""
    ranks = pair_ranks(rows, scores)
    kept = (ranks < n) & ~np.isnan(scores)
    top = np.full((height, n), NO_ITEM, np.int32)
    top[rows[kept], ranks[kept]] = items[kept]
    return top


_LAST = 0xFFFFFFFF


def _descending(values: Floats) -> Ints:
    """Keys whose upper 32 bits sort as `-values` do, NaN last.

    The lower bits are free for a tie-breaker, which makes a top n the same on every CPU.
    """
    bits = (values.astype(np.float32, copy=False) + np.float32(0)).view(np.int32)
    bits ^= ~(bits >> 31) & 0x7FFFFFFF
    bits[np.isnan(values)] = -1
    keys = bits.view(np.uint32).astype(np.uint64)
    keys <<= 32
    return keys
