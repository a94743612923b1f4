"""An item's numbers, such as its price, against those of what the user usually buys."""

import numpy as np

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.history import History
from shortlist.features.feature import Columns, Feature, Pairs
from shortlist.features.life_cycle import prices


class Habits(Feature):
    name = "habits"

    def learn(self, history: History) -> None:
        events, (users, items) = history.events, history.shape
        numbers = dict(history.items.numbers)
        if history.roles.price:
            numbers[history.roles.price] = prices(history)
            numbers["free"] = (numbers[history.roles.price] == 0).astype(float)
        self.sides = {
            f"item_{name}": (_means(events.user, column[events.item], users), column)
            for name, column in numbers.items()
        }
        self.sides |= {
            f"event_{name}": (
                _means(events.user, column, users),
                _means(events.item, column, items),
            )
            for name, column in events.numbers.items()
        }
        # A user's number, such as their age, is set against that of the item's buyers.
        self.sides |= {
            f"buyers_{name}": (column, _means(events.item, column[events.user], items))
            for name, column in history.users.numbers.items()
        }

    def columns(self, pairs: Pairs) -> Columns:
        columns = {}
        for name, (by_user, by_item) in self.sides.items():
            columns[name] = by_item[pairs.item]
            columns[f"{name}_gap"] = by_item[pairs.item] - by_user[pairs.user]
        return columns


def _means(group: Ints, values: Floats, groups: int) -> Floats:
    known = ~np.isnan(values)
    counts = np.bincount(group, known, groups)
    return np.bincount(group, np.where(known, values, 0), groups) / np.where(counts, counts, np.nan)
