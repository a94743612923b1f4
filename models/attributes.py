"""Shared attributes: items that are described like the user's own, sold or not.

link(i, j) = cosine of their categories and words, a rare one counting more, × sales(j)^β
"""

import numpy as np
from pydantic import Field, PositiveFloat
from scipy import sparse

from shortlist.competition.history import History
from shortlist.features.descriptions import category_terms, nearest_cosines
from shortlist.features.matrices import scale_columns, unit_rows
from shortlist.features.text import tfidf
from shortlist.models.item_to_item import ItemToItem, LinkSettings


class Attributes(ItemToItem):
    name = "attributes"
    needs = ("descriptions",)
    serves_new_items = True
    viewed = ("all", "last")
    trust = 0.5

    class Settings(LinkSettings):
        history_half_life: PositiveFloat = 2.0
        sharpness: PositiveFloat = 2.0  # the cosine is raised to this power
        beta: float = Field(0.2, ge=0, le=1)

    def learn(self, history: History) -> None:
        items, n = history.items, self.settings.neighbours

        def cosines() -> sparse.csr_array:
            parts = [category_terms(items), tfidf(items, self.store).weights]
            return nearest_cosines(unit_rows(sparse.hstack(parts, format="csr")), n)

        alike = self.store.fetch("attributes", (items.fingerprint, n), cosines)
        demand = np.power(history.recent_sales + 1, self.settings.beta) * history.available
        self.links = scale_columns(alike.power(self.settings.sharpness), demand)
