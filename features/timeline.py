"""Group-by over a table's rows up to any moment, for many keys and moments at once.

The table is sorted by time, so a moment is a position: the number of rows before it. A binary
search among a key's rows then finds those before a position. Rows at or after that position play
no part in any result.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from shortlist.competition.arrays import Bools, Floats, Ints
from shortlist.competition.compiled import Int32s, Int64s, compiled
from shortlist.features.matrix.groupwise import find_keys


@dataclass(frozen=True)
class Timeline:
    """An entry is a row under one key. They are sorted by key, and then by position."""

    keys: Ints  # (groups,) ascending
    starts: Ints  # (groups + 1,) among the entries
    positions: Ints  # (entries,) in the table

    @classmethod
    def of(cls, keys: Ints, positions: Ints) -> Self:
        """From the key and position of each entry."""
        groups, distinct = pd.factorize(keys, sort=True)
        starts = np.append(0, np.cumsum(np.bincount(groups)))
        groups <<= 32  # One sort of packed integers is many times faster than `lexsort`.
        groups += positions
        groups.sort()
        return cls(distinct, starts, groups.astype(np.int32))

    def running_sums(self, values: Floats | Bools) -> Floats:
        """(entries,) each group's cumulative sum of the table's (rows,) `values`."""
        group = np.repeat(np.arange(len(self.keys)), np.diff(self.starts))
        own = pd.Series(values[self.positions], dtype=float)
        return own.groupby(group, sort=False).cumsum().to_numpy()

    def find(self, keys: Ints) -> "Groups":
        # Binary searches are several times faster in ascending order.
        asked = np.argsort(keys)
        group = find_keys(self.keys, keys[asked])
        known = np.flatnonzero(group < len(self.keys))
        return Groups(self, asked[known], self.starts[group[known]], self.starts[1:][group[known]])


@dataclass(frozen=True)
class Groups:
    """The groups of those keys that have any row."""

    timeline: Timeline
    asked: Ints  # (found,) positions among the keys that were looked for
    first: Ints  # (found,) its first entry
    end: Ints  # (found,) one past its last

    def until(self, positions: Ints) -> Ints:
        """(found,) the end of the entries before each position, so a count is a difference."""
        ends = np.empty(len(self.first), np.int64)
        _search(self.timeline.positions, self.first, self.end, positions, ends)
        return ends

    def sums(self, running_sums: Floats, ends: Ints) -> Floats:
        """(found,) over each group's entries before its end."""
        return np.where(ends > self.first, running_sums[ends - 1], 0)


@compiled
def _search(values: Int32s, starts: Int64s, ends: Int64s, wanted: Int64s, places: Int64s) -> None:
    """`np.searchsorted`, for each wanted value within its own range, which isn't empty."""
    for at in range(len(places)):
        low, size = starts[at], ends[at] - starts[at]
        while size > 1:
            half = size >> 1
            low += half * (values[np.uint64(low + half - 1)] < wanted[at])
            size -= half
        places[at] = low + (values[low] < wanted[at])
