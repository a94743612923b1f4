"""User neighbours: what the most similar users bought.

similarity(u, v) = overlap of their purchases + profile_weight × mean overlap of their fields
score(u, item) = Σ, or max, over u's neighbours v of similarity(u, v) × recency(v bought item)

A profile alone is enough to find neighbours, so it serves users with no history.
"""

from typing import Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.history import History
from shortlist.features.matrix.nearest import nearest, overlap
from shortlist.features.matrix.sparse import scale_rows
from shortlist.models.generator import Generator
from shortlist.models.profiles import ProfileSettings, profile_fields
from shortlist.models.sample import LatestPurchases
from shortlist.models.scores import DenseScores
from shortlist.models.shape import Shape

# With `combine = "max"`, all the neighbours' purchases are in memory for this many users at once.
USERS_AT_ONCE = 100


class UserKnn(Generator):
    name = "user-knn"
    serves_new_users = True

    class Settings(ProfileSettings):
        measure: Literal["cosine", "jaccard"] = "cosine"
        """`"cosine"` or `"jaccard"`."""
        combine: Literal["sum", "max"] = "sum"
        """`"sum"` or `"max"`, over the neighbours who bought an item."""
        neighbours: PositiveInt = 500
        profile_weight: NonNegativeFloat = 0.2
        """The weight of profile similarity, against 1 for purchases."""
        max_users: PositiveInt = 30_000
        """Neighbours come from this many recently active users."""

    @classmethod
    def defaults_for(cls, shape: Shape) -> dict[str, float]:
        return {"max_items": shape.short_list}

    def learn(self, history: History) -> None:
        sample = LatestPurchases.of(
            history, self.settings, history.best_sellers(self.settings.max_items)
        )
        # Recently active users come first, and so win ties.
        active = np.argsort(-sample.weights.sum(axis=1), kind="stable")[: self.settings.max_users]
        self.items, self.pool = sample.items, sample.users[active]
        self.purchases = sample.weights[active]
        fields = profile_fields(history, self.settings).values()
        self.holders = [members[self.pool].T.tocsr() for members in fields]
        self.buyers = history.bought[self.pool].T.tocsr()

    def scores(self, users: Ints) -> DenseScores:
        shape = len(users), len(self.pool)
        similar = nearest(
            lambda rows: self._similarity(users[rows]), shape, self.settings.neighbours
        )
        if self.settings.combine == "sum":
            values = (similar @ self.purchases).toarray()
        else:
            values = self._from_most_similar(similar)
        return DenseScores(self.items, np.where(values > 0, values, np.float32(np.nan)))

    def _similarity(self, users: Ints) -> Floats:
        """(users, pool) with zeros for the users themselves."""
        shared, by_purchases = self._compare(self.history.bought[users], self.buyers)
        similarity = by_purchases.toarray()
        if self.settings.profile_weight:
            fields = profile_fields(self.history, self.settings).values()
            for members, holders in zip(fields, self.holders, strict=True):
                alike = self._compare(members[users], holders)[1]
                similarity += (self.settings.profile_weight / len(fields) * alike).toarray()
        if not self.history.repeats:
            # The closest users often own just what this one does, and have nothing to suggest.
            spent = shared.data == self.buyers.sum(axis=0)[shared.col]
            similarity[shared.row[spent], shared.col[spent]] = 0
        similarity[users[:, None] == self.pool] = 0
        return similarity

    def _compare(
        self, sets: sparse.csr_array, holders: sparse.csr_array
    ) -> tuple[sparse.coo_array, sparse.coo_array]:
        """(users, pool) the size of the intersection of two sets, and their similarity."""
        shared = (sets @ holders).tocoo()
        sizes = sets.sum(axis=1)[shared.row], holders.sum(axis=0)[shared.col]
        values = overlap(self.settings.measure, shared.data, *sizes)
        return shared, sparse.coo_array((values, shared.coords), shared.shape)

    def _from_most_similar(self, similar: sparse.csr_array) -> Floats:
        best = np.zeros((similar.shape[0], len(self.items)), np.float32)
        for start in range(0, len(best), USERS_AT_ONCE):
            pairs = similar[start : start + USERS_AT_ONCE].tocoo()
            votes = scale_rows(self.purchases[pairs.col], pairs.data).tocoo()
            np.maximum.at(best, (start + pairs.row[votes.row], votes.col), votes.data)
        return best
