"""A list of ids for each request: the form of predictions, of a truth and of given candidates."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from shortlist.competition.arrays import NO_ITEM, Bools, Floats, Ints, slots_of
from shortlist.competition.text import text_index


@dataclass(frozen=True)
class IdLists:
    """User `users[r]` has the ids `ids[codes[offsets[r]:offsets[r + 1]]]`, in that order."""

    users: pd.Index  # (users,) distinct text
    offsets: Ints  # (users + 1,)
    codes: Ints  # (entries,)
    ids: pd.Index  # distinct text, in any order
    scores: Floats | None = None  # (entries,) where given
    weights: Floats | None = None  # (users,) in a truth, how much each counts, unless all alike
    has_ties: bool = False  # whether the order of ids with equal scores means nothing
    grades: Floats | None = None  # (entries,) in a truth, above 0, unless all are 1
    false_weight: float = 1.0  # in a truth, how much a false pair counts beside a true one
    # (users,) in a truth, a key that dependent requests share, such as one user's. For intervals.
    clusters: Ints | None = None

    @classmethod
    def from_lengths(cls, users: pd.Index, lengths: Ints, codes: Ints, ids: pd.Index) -> Self:
        return cls(users, np.concatenate([[0], np.cumsum(lengths)]), codes, ids)

    @classmethod
    def from_top(cls, users: pd.Index, top: Ints, ids: pd.Index) -> Self:
        """From (users, n) positions in `ids`, padded with NO_ITEM."""
        filled = top != NO_ITEM
        return cls.from_lengths(users, filled.sum(axis=1), top[filled], ids)

    @classmethod
    def from_blocks(
        cls, users: pd.Index, blocks: Sequence[tuple[Ints, Self]], ids: pd.Index
    ) -> Self:
        """From the lists at some positions of `users`. All have these `ids`, and scores or none."""
        lengths = np.zeros(len(users), np.int64)
        for rows, block in blocks:
            lengths[rows] = block.lengths
        lists = cls.from_lengths(users, lengths, np.empty(lengths.sum(), np.int32), ids)
        if any(block.scores is not None for _, block in blocks):
            lists = replace(lists, scores=np.empty(len(lists.codes), np.float32))
        for rows, block in blocks:
            entries = np.repeat(lists.offsets[rows], block.lengths) + block.slots
            lists.codes[entries] = block.codes
            if lists.scores is not None:
                lists.scores[entries] = block.scores
        return lists

    @classmethod
    def from_matrix(cls, users: pd.Index, matrix: sparse.csr_array, ids: pd.Index) -> Self:
        matrix = matrix.sorted_indices()
        return cls(users, matrix.indptr, matrix.indices, ids)

    @classmethod
    def from_labels(cls, users: pd.Index, labels: sparse.csr_array, ids: pd.Index) -> Self:
        """A truth, from a matrix of grades."""
        labels = labels.sorted_indices()
        return cls(users, labels.indptr, labels.indices, ids).with_grades(labels.data)

    @classmethod
    def from_dict(cls, lists: Mapping[Any, Iterable[Any]]) -> Self:
        """From `{user: ids}`, unchecked, with the ids in a list or split by spaces."""
        rows = [ids.split() if isinstance(ids, str) else list(ids) for ids in lists.values()]
        codes, ids = text_index(list(map(str, chain.from_iterable(rows)))).factorize()
        lengths = np.fromiter(map(len, rows), np.int64)
        return cls.from_lengths(text_index(list(map(str, lists))), lengths, codes, ids)

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        """The lists of all the parts, which have no user in common, in that order."""
        first, *others = parts
        if not others:
            return first
        ids = first.ids.append([part.ids for part in others]).unique()

        def joined(name: str, size: Callable[[Self], int]) -> Any:
            columns = [getattr(part, name) for part in parts]
            if all(column is None for column in columns):
                return None
            ones = [np.ones(size(part), np.float32) for part in parts]
            return np.concatenate(
                [a if a is not None else b for a, b in zip(columns, ones, strict=True)]
            )

        users = first.users.append([part.users for part in others])
        lengths = np.concatenate([part.lengths for part in parts])
        codes = np.concatenate([ids.get_indexer(part.ids)[part.codes] for part in parts])
        return replace(
            cls.from_lengths(users, lengths, codes, ids),
            scores=joined("scores", lambda part: len(part.codes)),
            grades=joined("grades", lambda part: len(part.codes)),
            weights=joined("weights", len),
            clusters=joined("clusters", len),
            has_ties=any(part.has_ties for part in parts),
        )

    def with_grades(self, grades: Floats) -> Self:
        return replace(self, grades=grades if (grades != 1).any() else None)

    def class_weights(self, true: Bools) -> Floats:
        return np.where(true, 1, self.false_weight)

    def to_dict(self) -> dict[str, list[str]]:
        entries = self.ids.to_numpy()[self.codes].tolist()
        spans = zip(self.users, pairwise(self.offsets.tolist()), strict=True)
        return {user: entries[start:end] for user, (start, end) in spans}

    def __len__(self) -> int:
        return len(self.users)

    @property
    def lengths(self) -> Ints:
        """(users,)"""
        return np.diff(self.offsets)

    @property
    def rows(self) -> Ints:
        """(entries,) whose each entry is."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    @property
    def slots(self) -> Ints:
        """(entries,) the place of each in its list, from 0."""
        return slots_of(self.lengths)

    @property
    def repeated(self) -> Bools:
        """(entries,) those that come earlier in the same list."""
        pairs = self.rows.astype(np.int64) * len(self.ids) + self.codes
        order = np.argsort(pairs, kind="stable")
        repeated = np.zeros(len(pairs), bool)
        repeated[order[1:][np.diff(pairs[order]) == 0]] = True
        return repeated

    def distinct(self) -> Self:
        return self.keep(~self.repeated)

    def keep(self, entries: Bools) -> Self:
        offsets = np.concatenate([[0], np.cumsum(entries)])[self.offsets]
        return self._with_entries(offsets, entries)

    def _with_entries(self, offsets: Ints, entries: Ints | Bools) -> Self:
        scores, grades = (x if x is None else x[entries] for x in (self.scores, self.grades))
        codes = self.codes[entries]
        return replace(self, offsets=offsets, codes=codes, scores=scores, grades=grades)

    def find(self, others: "IdLists") -> Ints:
        """(their entries,) the first of our entries with the same user and id, or -1."""
        rows = self.users.get_indexer(others.users)[others.rows].astype(np.int64)
        codes = self.ids.get_indexer(others.ids)[others.codes]
        ours = self.rows.astype(np.int64) * len(self.ids) + self.codes
        pairs, firsts = np.unique(ours, return_index=True)
        wanted = np.where((rows < 0) | (codes < 0), -1, rows * len(self.ids) + codes)
        return np.append(firsts, -1)[pd.Index(pairs).get_indexer(wanted)]

    def on_pairs(self, pairs: Self, missing: float = np.nan) -> Self:
        """The entries of `pairs`, with the scores that they have here."""
        assert self.scores is not None
        scores = np.append(self.scores, self.scores.dtype.type(missing))
        return replace(pairs, scores=scores[self.find(pairs)])

    def reindex(self, users: pd.Index, limit: int | None = None) -> Self:
        """The lists of `users`, cut to `limit` ids. A user who isn't here gets an empty one."""
        return self._at(self.users.get_indexer(users), users, limit)

    def take(self, rows: Ints) -> Self:
        return self._at(rows, self.users[rows])

    def _at(self, rows: Ints, users: pd.Index, limit: int | None = None) -> Self:
        lengths = np.pad(self.lengths, (0, 1))[rows]
        if limit is not None:
            lengths = np.minimum(lengths, limit)
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        entries = np.repeat(self.offsets[rows] - offsets[:-1], lengths)
        entries += np.arange(offsets[-1])
        weights = None if self.weights is None else np.append(self.weights, 1)[rows]
        clusters = None if self.clusters is None else np.pad(self.clusters, (0, 1))[rows]
        lists = self._with_entries(offsets, entries)
        return replace(lists, users=users, weights=weights, clusters=clusters)

    def top(self, users: pd.Index, ids: pd.Index, k: int) -> Ints:
        """(users, k) positions in `ids`. NO_ITEM pads, and keeps the slot of an id not in `ids`."""
        lists = self.reindex(users, k).with_ids(ids)
        return lists.padded(lists.codes, NO_ITEM, k)

    def with_ids(self, ids: pd.Index) -> Self:
        """With int32 codes that are positions in `ids`, or NO_ITEM."""
        return replace(self, codes=ids.get_indexer(self.ids).astype(np.int32)[self.codes], ids=ids)

    def padded(self, values: NDArray[Any], blank: float, n: int | None = None) -> NDArray[Any]:
        """(users, n) from (entries,) `values`. By default, it is as wide as the longest list."""
        n = int(self.lengths.max(initial=1)) if n is None else n
        table = np.full((len(self), n), blank, values.dtype)
        table[np.arange(n) < self.lengths[:, None]] = values
        return table

    def matrix(self, users: pd.Index, ids: pd.Index) -> sparse.csr_array:
        """(users, at least ids) the grades, or else float32 ones.

        Ids that `ids` lacks get columns after its last, so a true item that no model knows
        still counts against the score.
        """
        lists = self.reindex(users)
        columns = ids.get_indexer(self.ids)
        unknown = np.flatnonzero(columns < 0)
        columns[unknown] = len(ids) + np.arange(len(unknown))
        grades = np.ones(len(lists.codes), np.float32) if lists.grades is None else lists.grades
        matrix = sparse.csr_array(
            (grades, columns[lists.codes], lists.offsets),
            shape=(len(users), len(ids) + len(unknown)),
        )
        matrix.sum_duplicates()
        if lists.grades is None:  # only such lists can repeat an id
            matrix.data[:] = 1
        return matrix
