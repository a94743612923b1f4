"""The lift of an item within a user's segments: each profile value, and each number's tenth."""

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import Floats
from shortlist.competition.history import History
from shortlist.features.feature import Columns, Feature, Pairs
from shortlist.features.lifts import Lifts, commonest, item_kinds, recent_purchases
from shortlist.features.shelf import Shelf


class Segments(Feature):
    name = "segments"

    @classmethod
    def applies(cls, history: History) -> bool:
        return bool(history.users.categories or history.users.numbers)

    def learn(self, history: History) -> None:
        users, recent = history.users, recent_purchases(history)
        self.segments = {
            name: commonest(column.members) for name, column in users.categories.items()
        }
        self.segments |= {name: _tenths(column) for name, column in users.numbers.items()}
        shelf, kinds = Shelf.of(history), item_kinds(history.items)
        self.lifts = {
            name: Lifts.of(members.T.tocsr() @ recent, shelf, kinds)
            for name, members in self.segments.items()
        }

    def columns(self, pairs: Pairs) -> Columns:
        columns: Columns = {}
        for name, lifts in self.lifts.items():
            columns |= lifts.columns(name, self.segments[name][pairs.users], pairs)
        return columns


def _tenths(numbers: Floats) -> sparse.csr_array:
    rows = np.flatnonzero(~np.isnan(numbers))
    tenth = np.ceil(10 * pd.Series(numbers[rows]).rank(pct=True).to_numpy()).astype(int) - 1
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, tenth)), (len(numbers), 10))
