"""Item neighbours: what goes with the things a user has bought.

score(user, j) = Σ over their items i of weight(user, i) × similarity(i, j)

The similarity compares i's buyers with j's. With `recent`, a buyer of j counts by how lately they
bought it, so the pairs that are forming now weigh most.
"""

from typing import Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.history import History
from shortlist.models.generator import Generator
from shortlist.models.nearest import heaviest, nearest, overlap
from shortlist.models.sample import Sample, SampleSettings, latest_purchases
from shortlist.models.scores import SparseScores


class ItemKnn(Generator):
    name = "item-knn"

    class Settings(SampleSettings):
        measure: Literal["probability", "cosine", "jaccard", "pearson"] = "probability"
        neighbours: PositiveInt = 100
        shrink: NonNegativeFloat = 10.0  # buyers: an item with this many has half its say
        history: Literal["all", "last", "recency"] = "recency"
        last: PositiveInt = 5
        history_half_life: PositiveFloat = 4.0  # in windows
        max_items: PositiveInt = 10_000

    def learn(self, history: History) -> None:
        sample = Sample.of(history, self.settings)
        pairs = self._neighbours(sample).tocoo()
        places = sample.items[pairs.row], sample.items[pairs.col]
        self.similarity = sparse.csr_array((pairs.data, places), (len(history.items),) * 2)
        self.weights = self._history_weights(history)

    def scores(self, users: Ints) -> SparseScores:
        weights = self.history.bought if self.weights is None else self.weights
        return SparseScores(weights[users] @ self.similarity)

    def _neighbours(self, sample: Sample) -> sparse.csr_array:
        measure, users = self.settings.measure, len(sample.users)
        buyers_of = sample.bought.T.tocsr()
        buyers = buyers_of.sum(axis=1, dtype=np.float64)
        sales = sample.weights.sum(axis=0, dtype=np.float64)
        squares = sample.weights.astype(np.float64).power(2).sum(axis=0)

        def similarity(rows: slice) -> Floats:
            both, own = (buyers_of[rows] @ sample.weights).toarray(), buyers[rows, None]
            if measure == "probability":
                values = both / np.maximum(own, 1)
            elif measure == "pearson":
                spread = (users * own - own**2) * (users * squares - sales**2)
                values = (users * both - own * sales) / np.sqrt(
                    np.where(spread > 0, spread, np.inf)
                )
            else:
                values = overlap(measure, both, own, squares if measure == "cosine" else sales)
            np.fill_diagonal(values[:, rows], 0)
            return values * own / np.maximum(own + self.settings.shrink, 1)

        return nearest(similarity, (len(sample.items),) * 2, self.settings.neighbours)

    def _history_weights(self, history: History) -> sparse.csr_array | None:
        """(users, items) how much each purchase says of its buyer now; None if all say the same."""
        if self.settings.history == "all":
            return None
        weights = latest_purchases(history, self.settings.history_half_life, _HISTORY_EVENTS)
        if self.settings.history == "last":
            return heaviest(weights, self.settings.last).sign()
        return weights


_HISTORY_EVENTS = 10_000_000
