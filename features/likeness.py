"""How like an item is, in words, to what a user has bought or says they like."""

import numpy as np
from scipy import sparse

from competition.history import History
from features.feature import Columns, Feature, Pairs
from features.matrices import pair_dots, row_shares
from features.text import tfidf

NEIGHBOURS = 50
# Neighbours are sought among this many best sellers, which keeps the work linear in the items.
SHELF = 2000
CHUNK = 2000


class Text(Feature):
    name = "text"
    serves_new_users = False

    def learn(self, history: History) -> None:
        if not history.items.text:
            return
        words = tfidf(history.items, self.store).weights
        shelf = history.best_sellers(SHELF, unsold=True)
        self.column = np.full(len(history.items), len(shelf))
        self.column[shelf] = np.arange(len(shelf))
        self.cosines = np.pad((words @ words[shelf].T).toarray(), [(0, 0), (0, 1)])
        self.cosines[shelf, np.arange(len(shelf))] = 0

    def columns(self, pairs: Pairs) -> Columns:
        if not self.history.items.text:
            return {}
        owned = self.history.bought[pairs.users]
        c = self.cosines
        at = pairs.row, self.column[pairs.item]
        return {"text_mean": (row_shares(owned) @ c)[at], "text_max": (owned @ c**6)[at] ** (1 / 6)}


class Interests(Feature):
    """Stated interests that name one of the item's categories, as `art_sketch` names `sketch`."""

    name = "interests"

    def learn(self, history: History) -> None:
        self.matches = {}
        if not history.roles.interests:
            return
        self.stated = history.users.categories[history.roles.interests]
        for name, category in history.items.categories.items():
            parts = self.stated.values.to_series().reset_index(drop=True).str.split("_").explode()
            value = category.values.get_indexer(parts)
            named = parts.index[value >= 0], value[value >= 0]
            if len(named[0]):
                shape = len(self.stated.values), len(category.values)
                names = sparse.csr_array((np.ones(len(named[0]), np.float32), named), shape=shape)
                self.matches[name] = names, row_shares(category.members)

    def columns(self, pairs: Pairs) -> Columns:
        columns = {}
        for name, (names, members) in self.matches.items():
            stated = row_shares(self.stated.members[pairs.users])
            share = pair_dots(stated @ names, members, pairs.row, pairs.item)
            columns[f"interest_in_{name}"] = np.where(
                np.diff(stated.indptr)[pairs.row] > 0, share, np.nan
            )
        return columns
