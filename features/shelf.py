"""The few items that get a column in a feature's dense tables."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.history import History
from shortlist.features.feature import Pairs

WIDTH = 2000


@dataclass(frozen=True)
class Shelf:
    items: Ints  # (columns,) the best sellers, then unsold items if there is room
    column: Ints  # (items,) -1 for an item that isn't on the shelf

    @classmethod
    def of(cls, history: History) -> Self:
        items = history.best_sellers(WIDTH, unsold=True)
        column = np.full(len(history.items), -1, np.int32)
        column[items] = np.arange(len(items))
        return cls(items, column)

    def at(self, table: Floats, pairs: Pairs) -> Floats:
        """(pairs,) entries of a (rows, columns) table; 0 for items off the shelf."""
        columns = self.column[pairs.item]
        return np.where(columns < 0, 0, table.take(pairs.row * table.shape[1] + columns))
