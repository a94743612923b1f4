"""The TF-IDF cosine between an item's text and the texts of the user's items."""

from typing import ClassVar

import numpy as np

from shortlist.competition.history import History
from shortlist.features.descriptions import similar_texts
from shortlist.features.feature import Columns, Feature, Pairs
from shortlist.features.matrix.product import product_at
from shortlist.features.matrix.sparse import row_shares

# A p-norm with this power approximates the largest cosine, and needs only a matrix product.
SHARPNESS = 6
# Only this many of a user's latest events are used.
MAX_EVENTS = 100


class TextSimilarity(Feature):
    name = "text"
    reads_context = False
    serves_new_users = False
    worth_caching = False
    meanings: ClassVar = {
        "text_likeness": "the mean cosine of the item's text with those of the user's items",
        "nearest_text": "about the highest cosine of the item's text with one of the user's items",
    }

    @classmethod
    def applies(cls, history: History) -> bool:
        return bool(history.items.text)

    def learn(self, history: History) -> None:
        self.cosines = similar_texts(history.items, self.store)
        self.sharpened = self.cosines.power(SHARPNESS)

    def columns(self, pairs: Pairs) -> Columns:
        """NaN for an item that is no text neighbour of any of the user's items."""
        owned = self.history.profiles(pairs.users, limit=MAX_EVENTS).sign()
        mean = product_at(row_shares(owned), self.cosines, pairs.row, pairs.item)
        nearest = product_at(owned, self.sharpened, pairs.row, pairs.item) ** (1 / SHARPNESS)
        return {
            "text_likeness": np.where(mean > 0, mean, np.nan),
            "nearest_text": np.where(mean > 0, nearest, np.nan),
        }
