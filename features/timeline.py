"""Group-by over a table's rows up to any moment, for many keys and moments at once.

The table is sorted by time, so a moment is a position: the number of rows before it. Each row is
packed with its key into one sorted integer, and a binary search then finds a key's rows before a
position. Rows at or after that position play no part in any result.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Timeline:
    """An entry is a row under one key. They are sorted by key, and then by position."""

    keys: Ints  # (groups,) ascending
    entries: Ints  # (entries,) group × stride + position, ascending
    stride: int  # above every position

    @classmethod
    def of(cls, keys: Ints, positions: Ints, rows: int) -> Self:
        """From the key and position of each entry, in a table with so many `rows`."""
        entries, distinct = pd.factorize(keys, sort=True)
        entries *= rows + 1
        entries += positions
        entries.sort()
        return cls(distinct, entries, rows + 1)

    def positions(self, entries: Ints | slice = slice(None)) -> Ints:
        return self.entries[entries] % self.stride

    def running_sums(self, values: Floats | Bools) -> Floats:
        """(entries,) each group's cumulative sum of the table's (rows,) `values`."""
        own = pd.Series(values[self.positions()], dtype=float)
        return own.groupby(self.entries // self.stride, sort=False).cumsum().to_numpy()

    def find(self, keys: Ints) -> "Groups":
        # Binary searches are several times faster in ascending order.
        asked = np.argsort(keys)
        keys = keys[asked]
        group = np.searchsorted(self.keys, keys)
        known = np.flatnonzero(group < len(self.keys))
        known = known[self.keys[group[known]] == keys[known]]
        base = group[known] * self.stride
        return Groups(self, asked[known], base, np.searchsorted(self.entries, base))


@dataclass(frozen=True)
class Groups:
    """The groups of those keys that have any row."""

    timeline: Timeline
    asked: Ints  # (found,) positions among the keys that were looked for
    base: Ints  # (found,) group × stride
    first: Ints  # (found,) its first entry

    def until(self, positions: Ints | int) -> Ints:
        """(found,) the end of the entries before each position, so a count is a difference."""
        return np.searchsorted(self.timeline.entries, self.base + positions)

    def sums(self, running_sums: Floats, ends: Ints) -> Floats:
        """(found,) over each group's entries before its end."""
        return np.where(ends > self.first, running_sums[ends - 1], 0)
