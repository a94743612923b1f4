"""The item's lift within the user's segments: each profile value, word and numeric decile."""

from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import sparse

from shortlist.competition.arrays import Floats
from shortlist.competition.history import History
from shortlist.features.feature import Columns, Feature, Pairs
from shortlist.features.lifts import (
    MAX_CELLS,
    MAX_TRAITS,
    Lifts,
    commonest,
    item_categories,
    recent_purchases,
)
from shortlist.features.text import tfidf

# However large the catalogue, a column keeps this many of its commonest values.
FEWEST_TRAITS = 20


class Segments(Feature):
    name = "segments"
    reads_context = False
    generated = True
    meanings: ClassVar = {
        "*_category_lift": "how much more than others such users buy the item's categories",
        "*_lift": "how much more than others the users who share this column's value buy the item",
    }

    @classmethod
    def applies(cls, history: History) -> bool:
        return bool(history.users.categories or history.users.numbers or history.users.text)

    def learn(self, history: History) -> None:
        users, recent = history.users.without(history.noise.users), recent_purchases(history)
        count = np.clip(MAX_CELLS // history.catalogue_size, FEWEST_TRAITS, MAX_TRAITS)
        traits = {name: column.members for name, column in users.categories.items()}
        for name, column in users.numbers.items():  # which may be declared as a category too
            traits[f"{name}_range" if name in users.categories else name] = _deciles(column)
        if users.text:
            traits["user_text"] = tfidf(history.users, self.store).weights.sign()
        self.segments = {name: commonest(members, count) for name, members in traits.items()}
        item_values = item_categories(history.items)
        self.lifts = {
            name: Lifts.of(members.T.tocsr() @ recent, item_values)
            for name, members in self.segments.items()
        }

    def columns(self, pairs: Pairs) -> Columns:
        columns: Columns = {}
        for name, lifts in self.lifts.items():
            columns |= lifts.columns(name, self.segments[name][pairs.users], pairs)
        return columns


def _deciles(numbers: Floats) -> sparse.csr_array:
    rows = np.flatnonzero(~np.isnan(numbers))
    decile = np.ceil(10 * pd.Series(numbers[rows]).rank(pct=True).to_numpy()).astype(int) - 1
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, decile)), (len(numbers), 10))
