"""Bayesian personalized ranking (Rendle and others, 2009): a bought item should outscore another.

max Σ log σ(x·y_bought − x·y_other),  score = sharpness × cos(user, item) + w × log sales(item)

implicit draws the other item in proportion to its purchases, so the factors learn only how much
more than usual a user likes an item. Adding the log of its recent sales puts popularity back.

For the cosine, an item is the mean of its buyers' factors, and a user the mean of their items. That
lowers the variance of items with one purchase, and serves users outside the training sample.
"""

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.errors import InputError
from shortlist.competition.history import History
from shortlist.features.matrix.sparse import row_shares
from shortlist.features.matrix.vectors import unit_vectors, whitened
from shortlist.models.generator import Generator
from shortlist.models.preferences import FactorSettings, Preferences
from shortlist.models.scores import ItemVectors, VectorScores
from shortlist.models.shape import Shape

SHARPNESS = 4
# The default weight falls with the effective catalogue size: 1 at 170, and 0.5 at 25,000.
DEMAND_WEIGHT, DEMAND_POWER = 2.2, 0.15


class Bpr(Generator):
    name = "bpr"
    scored_views = ("last",)
    libraries = ("implicit",)
    tunable = ("factors", "demand_weight")
    fusion_weight = 0.3

    class Settings(FactorSettings):
        learning_rate: PositiveFloat = Field(0.15, le=1)
        """The SGD step size."""
        regularization: NonNegativeFloat = Field(0.005, le=1)
        """The L2 penalty."""
        iterations: PositiveInt = 20
        """Passes over the purchases."""
        max_updates: PositiveInt = 4_000_000
        """Cut the passes to about this many updates in all."""
        demand_weight: NonNegativeFloat | None = None
        """The weight of log recent sales."""

    @classmethod
    def defaults_for(cls, shape: Shape) -> dict[str, float]:
        return {
            "factors": shape.factors(1 / 2),
            "demand_weight": round(DEMAND_WEIGHT * shape.items**-DEMAND_POWER, 2),
            "max_items": shape.proposable,
        }

    def learn(self, history: History) -> None:
        self.preferences, sample = Preferences.learn(history, self.settings, self.store)
        liked = (sample.bought @ self.preferences.implied).sorted_indices()
        typical_buyers = row_shares(liked.T.tocsr()) @ self._factorise(liked)
        vectors = _decorrelated(typical_buyers, liked.sum(axis=0))
        bias = self.settings.demand_weight * np.log1p(sample.weights.sum(axis=0))
        self.items = ItemVectors.of(
            sample.items, vectors, bias, len(history.items), self.settings.max_items
        )

    def scores(self, users: Ints) -> VectorScores:
        return self.scores_from(self.history.bought[users])

    def scores_from(self, profiles: sparse.csr_array) -> VectorScores:
        user_vectors = unit_vectors(self.preferences.of(profiles) @ self.items.vectors[:-1])
        return self.items.scores(SHARPNESS * user_vectors)

    def _factorise(self, liked: sparse.csr_array) -> Floats:
        """(users, factors)"""
        from implicit.cpu.bpr import BayesianPersonalizedRanking
        from implicit.recommender_base import ModelFitError

        pairs = repeat_by_weight(liked, np.random.default_rng(self.seed))
        if pairs.nnz == 0:
            return np.ones((liked.shape[0], 1))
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
        return model.user_factors[:, :-1]  # The last column is a constant 1, for the item bias.


def _decorrelated(vectors: Floats, sales: Floats) -> Floats:
    """Partly whitened unit vectors: directions that most items share tell users apart least."""
    vectors = unit_vectors(vectors)
    gram = (vectors.T * np.sqrt(sales)) @ vectors
    return unit_vectors(whitened(vectors, gram, max(gram.diagonal().mean(), 1e-9)))


def repeat_by_weight(weights: sparse.csr_array, rng: np.random.Generator) -> sparse.csr_matrix:
    """Oversample entries in proportion to their weights, with one copy for the mean weight.

    implicit's BPR ignores values and draws the stored entries uniformly.
    """
    expected = weights.data.astype(np.float64)
    expected *= weights.nnz / max(expected.sum(), 1e-30)
    copies = np.floor(expected + rng.random(weights.nnz)).astype(int)
    indices, indptr = weights.indices.repeat(copies), np.append(0, copies.cumsum())[weights.indptr]
    return sparse.csr_matrix((np.ones(len(indices), np.float32), indices, indptr), weights.shape)
