"""How like an item's text is to that of the items a user has bought, by TF-IDF cosine."""

import numpy as np

from shortlist.competition.history import History
from shortlist.features.feature import Columns, Feature, Pairs
from shortlist.features.matrices import row_shares
from shortlist.features.shelf import Shelf
from shortlist.features.text import tfidf

# The sum of cosines to this power is close to the largest one, and is a matrix product.
SHARPNESS = 6


class Likeness(Feature):
    name = "text"
    serves_new_users = False

    @classmethod
    def applies(cls, history: History) -> bool:
        return bool(history.items.text)

    def learn(self, history: History) -> None:
        self.shelf = Shelf.of(history)
        words = tfidf(history.items, self.store).weights[self.shelf.items]
        cosines = (words @ words.T).toarray()
        np.fill_diagonal(cosines, 0)
        self.cosines, self.sharpened = cosines, cosines**SHARPNESS

    def columns(self, pairs: Pairs) -> Columns:
        owned = self.history.bought[pairs.users][:, self.shelf.items]
        return {
            "text_likeness": self.shelf.at(row_shares(owned) @ self.cosines, pairs),
            "nearest_text": self.shelf.at(owned @ self.sharpened, pairs) ** (1 / SHARPNESS),
        }
