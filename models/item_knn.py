"""Item neighbours: what goes with the things a user has bought.

score(user, j) = Σ over their items i of weight(user, i) × similarity(i, j)

The similarity compares i's buyers with j's. With `recent`, a buyer of j counts by how lately they
bought it, so the pairs that are forming now weigh most.
"""

from typing import Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.history import History
from shortlist.features.matrix.best import top_per_row
from shortlist.features.matrix.nearest import nearest_in_product, overlap
from shortlist.models.item_to_item import ItemToItem, LinkSettings
from shortlist.models.sample import LatestPurchases, SampleSettings
from shortlist.models.scores import Scores


class ItemKnn(ItemToItem):
    name = "item-knn"
    scored_views = ("last",)

    class Settings(LinkSettings, SampleSettings):
        measure: Literal["probability", "cosine", "jaccard", "pearson"] = "probability"
        """Conditional `"probability"`, `"cosine"`, `"jaccard"` or `"pearson"`."""
        shrink: NonNegativeFloat = 10.0
        """The similarities of an item with this many buyers count half."""
        history: Literal["all", "last", "recency"] = "recency"
        """Weight the user's items by `"recency"`, `"all"` alike, or use the `"last"` few."""
        last: PositiveInt = 5
        """How many items `"last"` uses."""
        history_events: PositiveInt = 1000
        max_items: PositiveInt = 10_000_000

    def learn(self, history: History) -> None:
        sample = LatestPurchases.of(
            history, self.settings, history.best_sellers(self.settings.max_items)
        )
        pairs = self._neighbours(sample).tocoo()
        places = sample.items[pairs.row], sample.items[pairs.col]
        self.links = sparse.csr_array((pairs.data, places), (len(history.items),) * 2)

    def scores(self, users: Ints) -> Scores:
        settings = self.settings
        weights = self.history.profiles(users, settings.history_half_life, settings.history_events)
        if settings.history == "last":
            weights = top_per_row(weights, settings.last)
        return self.scores_from(
            weights.minimum(1) if settings.history == "recency" else weights.sign()
        )

    def _neighbours(self, sample: LatestPurchases) -> sparse.csr_array:
        measure, users = self.settings.measure, len(sample.users)
        buyers_of = sample.bought.T.tocsr()
        buyers = buyers_of.sum(axis=1, dtype=np.float64)
        sales = sample.weights.sum(axis=0, dtype=np.float64)
        squares = sample.weights.astype(np.float64).power(2).sum(axis=0)

        def similarity(rows: Ints, columns: Ints, both: Floats) -> Floats:
            own = buyers[rows]
            if measure == "probability":
                values = both / own
            elif measure == "pearson":
                spread = (users * own - own**2) * (users * squares - sales**2)[columns]
                covariance = users * both - own * sales[columns]
                values = covariance / np.sqrt(np.where(spread > 0, spread, np.inf))
            else:
                sizes = squares if measure == "cosine" else sales
                values = overlap(measure, both, own, sizes[columns])
            return values * own / (own + self.settings.shrink)

        n = self.settings.neighbours
        return nearest_in_product(buyers_of, sample.weights, n=n, rescore=similarity)
