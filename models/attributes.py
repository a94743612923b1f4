"""Shared attributes: items that are described like the user's own, sold or not.

link(i, j) = cosine of their IDF-weighted categories and words ^ sharpness × sales(j)^β
"""

import numpy as np
from pydantic import Field, PositiveFloat
from scipy import sparse

from shortlist.competition.history import History
from shortlist.features.descriptions import FEWEST_NEIGHBOURS, category_terms, nearest_cosines
from shortlist.features.matrix.product import product
from shortlist.features.matrix.sparse import scale_columns, unit_rows
from shortlist.features.text import tfidf
from shortlist.models.item_to_item import ItemToItem, LinkSettings
from shortlist.models.scores import SparseScores

# In a large catalogue, items keep fewer neighbours, so that there are about this many links.
MAX_LINKS = 2_000_000


class Attributes(ItemToItem):
    name = "attributes"
    needs = ("descriptions",)
    scored_views = ("all", "last")
    fusion_weight = 0.5
    worth_caching = False

    class Settings(LinkSettings):
        history_half_life: PositiveFloat = 2.0
        sharpness: PositiveFloat = 2.0
        """The power of the cosine."""
        beta: float = Field(0.2, ge=0, le=1)
        """Multiply by the candidate's recent sales to this power."""

    def learn(self, history: History) -> None:
        items, n = history.items, self.settings.neighbours
        n = min(n, max(MAX_LINKS // max(len(items), 1), FEWEST_NEIGHBOURS))

        def cosines() -> sparse.csr_array:
            parts = [category_terms(items), tfidf(items, self.store).weights]
            terms = unit_rows(sparse.hstack(parts, format="csr"))
            return nearest_cosines(terms, n).power(self.settings.sharpness)

        inputs = items.fingerprint, n, self.settings.sharpness
        self.links = self.store.fetch("attributes", inputs, cosines)
        self.demand = np.power(history.recent_sales + 1, self.settings.beta) * history.available

    def scores_from(self, profiles: sparse.csr_array) -> SparseScores:
        return SparseScores(scale_columns(product(profiles, self.links), self.demand))
