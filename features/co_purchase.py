"""The lift of an item among those who bought what the user bought, lately above all."""

import numpy as np
from scipy import sparse

from shortlist.competition.history import History
from shortlist.features.feature import Columns, Feature, Pairs
from shortlist.features.lifts import Lifts, item_kinds, recent_purchases
from shortlist.features.matrices import lookup
from shortlist.features.shelf import Shelf


class CoPurchase(Feature):
    name = "co-purchase"
    serves_new_users = False

    def learn(self, history: History) -> None:
        self.shelf, recent = Shelf.of(history), recent_purchases(history)
        counts = recent[:, self.shelf.items].sign().T.tocsr() @ recent
        itself = np.arange(len(self.shelf.items)), self.shelf.items
        counts -= sparse.csr_array((lookup(counts, *itself), itself), shape=counts.shape)
        self.lifts = Lifts.of(counts, self.shelf, item_kinds(history.items))

    def columns(self, pairs: Pairs) -> Columns:
        owned = self.history.taste[pairs.users][:, self.shelf.items]
        return self.lifts.columns("co_purchase", owned, pairs)
