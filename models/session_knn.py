"""Session neighbours (after V-SKNN; Ludewig and Jannach, 2018): what the most similar users had.

similarity(u, v) = Σ over shared items of recency(u, item) × IDF(item), ÷ √(items of v)
score(u, j) = Σ over u's nearest v that have j of similarity(u, v)², ÷ buyers(j)^β

A neighbour who shares several of the user's items counts for far more than several who share one,
which no sum over pairs of items can express. It is sparse, so any user can be a neighbour.
"""

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from shortlist.competition.arrays import Ints
from shortlist.competition.history import History
from shortlist.competition.options import Options
from shortlist.features.matrix.best import top_per_row
from shortlist.features.matrix.product import product
from shortlist.features.matrix.sparse import row_shares, rows_of, scale_columns, scale_rows
from shortlist.models.generator import Generator
from shortlist.models.sample import SPARSE_EVENTS, latest_purchases
from shortlist.models.scores import SparseScores


class SessionKnn(Generator):
    name = "session-knn"

    class Settings(Options):
        neighbours: PositiveInt = 100
        holders: PositiveInt = 500
        """How many of each item's buyers can be neighbours, shortest histories first."""
        sharpness: PositiveFloat = 2.0
        """The power of a neighbour's similarity."""
        beta: float = Field(0.1, ge=0, le=1)
        """Divide by the candidate's popularity to this power."""
        history_half_life: PositiveFloat = 3.0
        history_events: PositiveInt = 200
        half_life: PositiveFloat = 8.0
        max_events: PositiveInt = SPARSE_EVENTS

    def learn(self, history: History) -> None:
        settings = self.settings
        purchases = latest_purchases(history, settings.half_life, settings.max_events)
        buyers = np.bincount(purchases.indices, minlength=len(history.items)).clip(1)
        by_user = scale_rows(purchases, np.diff(purchases.indptr).clip(1) ** -0.5)
        idf = np.log1p(np.count_nonzero(history.seen) / buyers)
        self.holders = scale_rows(top_per_row(by_user.T.tocsr(), settings.holders), idf)
        self.purchases = scale_columns(purchases, buyers**-settings.beta)

    def scores(self, users: Ints) -> SparseScores:
        settings = self.settings
        profiles = self.history.profiles(users, settings.history_half_life, settings.history_events)
        similar = product(row_shares(profiles.minimum(1)), self.holders)
        similar.data[similar.indices == users[rows_of(similar)]] = 0
        nearest = top_per_row(similar, settings.neighbours)
        return SparseScores(product(nearest.power(settings.sharpness), self.purchases))
