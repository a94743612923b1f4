"""Bayesian personalized ranking (Rendle and others, 2009): a bought item should outscore another.

max Σ log σ(x·y_bought − x·y_other),  score = x·y + log sales(item)

implicit draws the other item in proportion to its purchases, so x·y learns only how much more
than usual a user likes an item. Adding the log of its recent sales puts popularity back.
"""

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.errors import InputError
from shortlist.competition.history import History
from shortlist.features.matrix.sparse import row_shares
from shortlist.models.generator import Generator
from shortlist.models.preferences import FactorSettings, Preferences
from shortlist.models.scores import ItemVectors, VectorScores


class Bpr(Generator):
    name = "bpr"
    viewed = ("last",)
    libraries = ("implicit",)
    trust = 0.3  # a judgement, as `Generator.trust` says

    class Settings(FactorSettings):
        learning_rate: PositiveFloat = Field(0.05, le=1)
        regularization: NonNegativeFloat = Field(0.01, le=1)
        iterations: PositiveInt = 40
        max_updates: PositiveInt = 10_000_000  # on a longer log, there are fewer iterations
        demand_weight: NonNegativeFloat = 1.0

    def learn(self, history: History) -> None:
        self.preferences, sample = Preferences.learn(history, self.settings, self.store)
        liked = (sample.bought @ self.preferences.implied).sorted_indices()
        user_factors, factors = self._factorise(liked)
        # A user is placed at the mean of their items' typical buyers. That steadies those with
        # one purchase, and serves those outside the sample.
        self.typical_buyers = row_shares(liked.T.tocsr()) @ user_factors
        bias = self.settings.demand_weight * np.log1p(sample.weights.sum(axis=0))
        self.items = ItemVectors.of(
            sample.items, factors, bias, len(history.items), self.settings.max_items
        )

    def scores(self, users: Ints) -> VectorScores:
        return self.scores_from(self.history.bought[users])

    def scores_from(self, profiles: sparse.csr_array) -> VectorScores:
        liked = self.preferences.of(profiles)
        return self.items.scores(row_shares(liked) @ self.typical_buyers)

    def _factorise(self, liked: sparse.csr_array) -> tuple[Floats, Floats]:
        from implicit.cpu.bpr import BayesianPersonalizedRanking
        from implicit.recommender_base import ModelFitError

        pairs = repeat_by_weight(liked, np.random.default_rng(self.seed))
        if pairs.nnz == 0:
            return np.ones((liked.shape[0], 1)), np.zeros((liked.shape[1], 1))
        model = BayesianPersonalizedRanking(
            factors=self.settings.factors,
            learning_rate=self.settings.learning_rate,
            regularization=self.settings.regularization,
            iterations=min(self.settings.iterations, self.settings.max_updates // pairs.nnz + 1),
            random_state=self.seed,
            num_threads=1,  # More would make the result depend on timing.
        )
        try:
            model.fit(pairs, show_progress=False)
        except ModelFitError:
            raise InputError("bpr's training diverged. Lower bpr.learning_rate.") from None
        return model.user_factors, model.item_factors


def repeat_by_weight(weights: sparse.csr_array, rng: np.random.Generator) -> sparse.csr_matrix:
    """Each entry stored, on average, in proportion to its weight and once for the mean weight.

    implicit's BPR ignores values and draws the stored entries uniformly.
    """
    expected = weights.data.astype(np.float64)
    expected *= weights.nnz / max(expected.sum(), 1e-30)
    copies = np.floor(expected + rng.random(weights.nnz)).astype(int)
    indices, indptr = weights.indices.repeat(copies), np.append(0, copies.cumsum())[weights.indptr]
    return sparse.csr_matrix((np.ones(len(indices), np.float32), indices, indptr), weights.shape)
