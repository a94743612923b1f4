"""The item's lift among buyers of the user's items, with recent purchases weighted more.

It needs a dense items × items table, so it is for small catalogues. In a large one, sparse sources
such as `rp3beta` give the ranker the same signal.
"""

from typing import ClassVar

from scipy import sparse

from shortlist.competition.history import History
from shortlist.features.feature import Columns, Feature, Pairs
from shortlist.features.lifts import MAX_TRAITS, Lifts, item_categories, recent_purchases


class CoPurchase(Feature):
    name = "co-purchase"
    reads_context = False
    serves_new_users = False
    meanings: ClassVar = {
        "co_purchase_lift": "how much more than others the buyers of the user's items buy the item",
        "co_purchase_category_lift": "how much buyers of the user's items favour its categories",
    }

    @classmethod
    def applies(cls, history: History) -> bool:
        return len(history.items) <= MAX_TRAITS

    def learn(self, history: History) -> None:
        recent = recent_purchases(history)
        counts = recent.sign().T.tocsr() @ recent
        counts -= sparse.diags_array(counts.diagonal())
        self.lifts = Lifts.of(counts, item_categories(history.items))

    def columns(self, pairs: Pairs) -> Columns:
        return self.lifts.columns("co_purchase", self.history.profiles(pairs.users), pairs)
