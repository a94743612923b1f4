"""A model's scores for a block of users, and the best items by them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import Bools, Floats, Ints, places
from shortlist.features.matrix.best import Best
from shortlist.features.matrix.product import product, product_at
from shortlist.features.matrix.sparse import lookup, scale_columns
from shortlist.features.matrix.vectors import paired_dots, rounded


class Scores(ABC):
    """Rows are the block's users. Higher is better, and NaN means no score."""

    # Whether scores are positive, so that two are compared by their ratio and not their difference.
    positive: ClassVar[bool] = False

    @abstractmethod
    def best(self, n: int, skip: sparse.csr_array | None = None) -> Best:
        """Each row's `n` best items, without the pairs in `skip`."""

    @abstractmethod
    def at(self, rows: Ints, items: Ints) -> Floats:
        """(pairs,) float32 scores."""

    @abstractmethod
    def only(self, allowed: Bools) -> "Scores":
        """These scores, with `best` restricted to the items in the `allowed` mask."""

    def among(self, allowed: Bools | None) -> "Scores":
        return self if allowed is None else self.only(allowed)

    def parts_at(self, rows: Ints, items: Ints) -> dict[str, Floats]:
        """(pairs,) component scores by name, which the ranker gets as features. `rows` ascend."""
        return {}


@dataclass(frozen=True)
class DenseScores(Scores):
    """Every user's scores for one shared list of items. Ties go to the earlier item in it."""

    items: Ints  # (columns,)
    values: Floats  # (rows, columns)

    def best(self, n: int, skip: sparse.csr_array | None = None) -> Best:
        skipped = None if skip is None else skip[:, self.items]
        return Best.of_table(self.values, n, skipped).renamed(self.items)

    def at(self, rows: Ints, items: Ints) -> Floats:
        columns = _positions(items, self.items)
        scores = np.full(len(rows), np.nan, np.float32)
        scored = np.flatnonzero(columns >= 0)
        scores[scored] = self.values[rows[scored], columns[scored]]
        return scores

    def only(self, allowed: Bools) -> "DenseScores":
        return DenseScores(self.items[kept := allowed[self.items]], self.values[:, kept])


@dataclass(frozen=True)
class SharedScores(Scores):
    """The same scores for every user."""

    items: Ints  # (columns,) best first
    values: Floats  # (columns,)
    rows: int

    def best(self, n: int, skip: sparse.csr_array | None = None) -> Best:
        skipped = np.zeros(self.rows, int) if skip is None else np.diff(skip.indptr)
        rows = np.repeat(np.arange(self.rows), (n + skipped).clip(max=len(self.items)))
        columns = places(rows)
        values = self.values[columns].astype(np.float32)
        if skip is not None:
            values[lookup(skip, rows, self.items[columns]) != 0] = np.nan
        return Best.of_pairs(rows, columns, values, self.rows, n).renamed(self.items)

    def at(self, rows: Ints, items: Ints) -> Floats:
        return np.append(self.values, np.nan).astype(np.float32)[_positions(items, self.items)]

    def only(self, allowed: Bools) -> "SharedScores":
        return SharedScores(self.items[kept := allowed[self.items]], self.values[kept], self.rows)


@dataclass(frozen=True)
class SparseScores(Scores):
    """Positive scores for a few items of each user. Ties go to the lower item number."""

    values: sparse.csr_array  # (rows, items)
    by_part: Mapping[str, sparse.csr_array] = field(default_factory=dict)
    positive = True

    def parts_at(self, rows: Ints, items: Ints) -> dict[str, Floats]:
        return {name: SparseScores(part).at(rows, items) for name, part in self.by_part.items()}

    def best(self, n: int, skip: sparse.csr_array | None = None) -> Best:
        return Best.of_matrix(self._matrix, n, skip)

    def at(self, rows: Ints, items: Ints) -> Floats:
        scores = lookup(self._matrix, rows, items)
        return np.where(scores > 0, scores, np.float32(np.nan))

    def only(self, allowed: Bools) -> "SparseScores":
        return SparseScores(scale_columns(self._matrix, allowed.astype(np.float32)))

    @cached_property
    def _matrix(self) -> sparse.csr_array:
        return sparse.csr_array(self.values, dtype=np.float32)


@dataclass(frozen=True)
class LinkScores(Scores):
    """Positive scores `profiles @ links`. The product is built only to find the best items."""

    profiles: sparse.csr_array  # (rows, items)
    links: sparse.csr_array  # (items, items)
    positive = True

    def best(self, n: int, skip: sparse.csr_array | None = None) -> Best:
        return Best.of_matrix(product(self.profiles, self.links), n, skip)

    def at(self, rows: Ints, items: Ints) -> Floats:
        scores = product_at(self.profiles, self.links, rows, items)
        return np.where(scores > 0 if self.positive else scores != 0, scores, np.float32(np.nan))

    def only(self, allowed: Bools) -> SparseScores:
        return SparseScores(product(self.profiles, self.links)).only(allowed)


class SignedScores(LinkScores):
    """Scores that may be negative. Those are never proposed, but the ranker sees them."""

    positive = False


@dataclass(frozen=True)
class ItemVectors:
    """An embedding and a bias for each item that a model knows, the most popular first."""

    items: Ints  # (known,)
    position: Ints  # (all items,) in `items`, or -1, which is the padding row
    vectors: Floats  # (known + 1, size) float32
    bias: Floats  # (known + 1,) float32; NaN in the padding row
    proposed: int  # only this many of the first items are proposed

    @classmethod
    def of(cls, items: Ints, vectors: Floats, bias: Floats | float, size: int, limit: int) -> Self:
        """From the vectors of `items`, in a catalogue of `size`. The first `limit` are proposed."""
        position = np.full(size, -1, np.int32)
        position[items] = np.arange(len(items))
        biases = np.append(np.broadcast_to(bias, len(items)), np.nan).astype(np.float32)
        padded = np.pad(rounded(vectors), [(0, 1), (0, 0)])
        return cls(items, position, padded, biases, min(limit, len(items)))

    def columns(self, profiles: sparse.csr_array) -> sparse.csr_array:
        """(rows, known + 1) from (rows, all items), with the unknown items in the last column."""
        columns = self.position[profiles.indices] % len(self.vectors)
        shape = profiles.shape[0], len(self.vectors)
        return sparse.csr_array((profiles.data, columns, profiles.indptr), shape=shape)

    def scores(self, user_vectors: Floats) -> "VectorScores":
        """From (rows, size) vectors of users. A vector of zeros gets no scores."""
        served = np.abs(user_vectors).sum(axis=1) > 0
        return VectorScores(
            np.where(served[:, None], rounded(user_vectors), np.float32(np.nan)), self
        )


@dataclass(frozen=True)
class VectorScores(Scores):
    """user · item + bias. Every known item has a score, but only the first few are proposed."""

    user_vectors: Floats  # (rows, size) float32
    items: ItemVectors

    def best(self, n: int, skip: sparse.csr_array | None = None) -> Best:
        return self._dense(slice(self.items.proposed)).best(n, skip)

    def only(self, allowed: Bools) -> DenseScores:
        return self._dense(np.flatnonzero(allowed[self.items.items])[: self.items.proposed])

    def at(self, rows: Ints, items: Ints) -> Floats:
        items = self.items.position[items] % len(self.items.vectors)
        bias = self.items.bias[items]
        return paired_dots(self.user_vectors, self.items.vectors, rows, items) + bias

    def _dense(self, first: slice | Ints) -> DenseScores:
        values = self.user_vectors @ self.items.vectors[first].T
        values += self.items.bias[first]
        return DenseScores(self.items.items[first], values)


def _positions(items: Ints, among: Ints) -> Ints:
    """Where each of `items` is in `among`, or -1."""
    position = np.full(max(among.max(initial=0), items.max(initial=0)) + 1, -1, np.int32)
    position[among] = np.arange(len(among))
    return position[items]
