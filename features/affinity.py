"""How much of a user's history shares each declared category with the item."""

from typing import ClassVar

import numpy as np
from scipy import sparse

from shortlist.competition.arrays import Ints
from shortlist.competition.history import PROFILE_EVENTS, History
from shortlist.competition.noise import without
from shortlist.features.descriptions import category_terms
from shortlist.features.feature import Columns, Feature, Pairs
from shortlist.features.matrix.sparse import pair_dots, row_shares, unit_rows
from shortlist.features.views import views_of


class Affinity(Feature):
    name = "affinity"
    reads_context = False
    serves_new_users = False
    meanings: ClassVar = {
        "categories_like_*": "the cosine of the item's categories with those in this view",
        "same_event_*": "how alike the user's events and the item's are in this category",
        "same_*": "the share of the user's history that has the item's value of this category",
    }

    def learn(self, history: History) -> None:
        # An event's category, such as its sales channel, describes both its user and its item.
        events, self.terms = history.events, category_terms(history.items)
        self.item_habits = {
            name: _shares(events.item, value, (len(history.items), value.max(initial=0) + 1))
            for name, value in without(events.categories, history.noise.events).items()
        }

    def columns(self, pairs: Pairs) -> Columns:
        history = self.history
        taste = row_shares(history.profiles(pairs.users))
        sides = {
            f"same_{name}": (taste @ column.members, column.members)
            for name, column in history.items.categories.items()
        }
        if history.items.categories and not history.has_calendar:
            for view, profiles in views_of(history, pairs.users, ["last", "recent"]).items():
                sides[f"categories_like_{view}"] = unit_rows(profiles @ self.terms), self.terms
        rows, own, _ = history.sequences.block(pairs.users, PROFILE_EVENTS)
        for name, items in self.item_habits.items():
            shape = len(pairs.users), items.shape[1]
            sides[f"same_event_{name}"] = (
                _shares(rows, history.events.categories[name][own], shape),
                items,
            )
        return {
            name: pair_dots(users, items, pairs.row, pairs.item)
            for name, (users, items) in sides.items()
        }


def _shares(rows: Ints, values: Ints, shape: tuple[int, int]) -> sparse.csr_array:
    """(rows, values) the share of each row's events that have each value."""
    known = (values >= 0) & (values < shape[1])
    ones = np.ones(np.count_nonzero(known), np.float32)
    return row_shares(sparse.csr_array((ones, (rows[known], values[known])), shape))
