"""How much of a user's history shares each declared category with the item."""

import numpy as np
from scipy import sparse

from shortlist.competition.history import History
from shortlist.features.feature import Columns, Feature, Pairs
from shortlist.features.matrices import pair_dots, row_shares


class Affinity(Feature):
    name = "affinity"
    serves_new_users = False

    def learn(self, history: History) -> None:
        events = history.events
        self.members = {name: column.members for name, column in history.items.categories.items()}
        # An event's category, such as its sales channel, describes both its user and its item.
        self.habits = {}
        for name, value in events.categories.items():
            known = events.take(value >= 0)
            ones, width = np.ones(len(known), np.float32), value.max(initial=0) + 1
            self.habits[f"event_{name}"] = [
                row_shares(sparse.csr_array((ones, (rows, known.categories[name])), (size, width)))
                for rows, size in zip((known.user, known.item), history.shape, strict=True)
            ]

    def columns(self, pairs: Pairs) -> Columns:
        taste = row_shares(self.history.taste[pairs.users])
        sides = {name: (taste @ members, members) for name, members in self.members.items()}
        sides |= {name: (users[pairs.users], items) for name, (users, items) in self.habits.items()}
        return {
            f"same_{name}": pair_dots(users, items, pairs.row, pairs.item)
            for name, (users, items) in sides.items()
        }
