"""Bayesian personalized ranking (Rendle and others, 2009): a bought item should outscore another.

max Σ log σ(x·y_bought − x·y_other),  score = sharpness × cos(user, item) + w × log sales(item)

The other item is drawn in proportion to its purchases, so the factors learn only how much
more than usual a user likes an item. Adding the log of its recent sales puts popularity back.

For the cosine, an item is the mean of its buyers' factors, and a user the mean of their items. That
lowers the variance of items with one purchase, and serves users outside the training sample.
"""

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.compiled import Float32s, Float64s, Int32s, compiled, compiled_dots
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
        settings, rng = self.settings, np.random.default_rng(self.seed)
        pairs, size = repeat_by_weight(liked, rng), settings.factors
        if pairs.nnz == 0:
            return np.ones((liked.shape[0], 1))
        users, items = ((rng.random((n, size), np.float32) - 0.5) / size for n in liked.shape)
        users[np.diff(pairs.indptr) == 0] = 0
        bias = np.zeros(len(items), np.float32)
        for _ in range(min(settings.iterations, settings.max_updates // pairs.nnz + 1)):
            triples = draw_triples(pairs, rng)
            _descend(triples, settings.learning_rate, settings.regularization, users, items, bias)
        if not np.isfinite(users).all():
            raise InputError("bpr's training diverged. Lower bpr.learning_rate.")
        return users


def draw_triples(pairs: sparse.csr_array, rng: np.random.Generator) -> Ints:
    """(triples, 3) a user, an item of theirs and an item that isn't, in random order.

    There is a draw for each of the (users, items) `pairs`, which is lost if the user has both.
    """
    triples, owners = np.empty((pairs.nnz, 3), np.int32), np.full(pairs.shape[1], -1, np.int32)
    draws = rng.random((pairs.nnz, 3))
    return triples[: _draw(pairs.indptr, pairs.indices, draws, owners, triples)]


@compiled
def _draw(starts: Int32s, bought: Int32s, draws: Float64s, owners: Int32s, triples: Int32s) -> int:
    """Fill `triples` from uniform `draws`, and count them. `owners` marks the user's items."""
    count = 0
    for user in range(len(starts) - 1):
        first, end = starts[user], starts[user + 1]
        for entry in range(first, end):
            owners[bought[entry]] = user
        for entry in range(first, end):
            other = bought[int(draws[entry, 0] * len(bought))]
            if owners[other] != user:
                place = int(draws[entry, 1] * (count + 1))  # a Fisher-Yates shuffle, inside out
                for part in range(3):
                    triples[count, part] = triples[place, part]
                triples[place, 0], triples[place, 2] = user, other
                triples[place, 1] = bought[first + int(draws[entry, 2] * (end - first))]
                count += 1
    return count


@compiled_dots
def _descend(
    triples: Int32s, rate: float, penalty: float, users: Float32s, items: Float32s, bias: Float32s
) -> None:
    """One step of SGD for each triple."""
    kept = np.float32(1 - rate * penalty)
    for row in range(len(triples)):
        user, liked, other = triples[row, 0], triples[row, 1], triples[row, 2]
        margin = bias[liked] - bias[other]
        for k in range(users.shape[1]):
            margin += users[user, k] * (items[liked, k] - items[other, k])
        step = np.float32(rate) / (np.float32(1) + np.exp(margin))
        for k in range(users.shape[1]):
            own, up, down = users[user, k], items[liked, k], items[other, k]
            users[user, k] = kept * own + step * (up - down)
            items[liked, k] = kept * up + step * own
            items[other, k] = kept * down - step * own
        bias[liked] = kept * bias[liked] + step
        bias[other] = kept * bias[other] - step


def _decorrelated(vectors: Floats, sales: Floats) -> Floats:
    """Partly whitened unit vectors: directions that most items share tell users apart least."""
    vectors = unit_vectors(vectors)
    gram = (vectors.T * np.sqrt(sales)) @ vectors
    return unit_vectors(whitened(vectors, gram, max(gram.diagonal().mean(), 1e-9)))


def repeat_by_weight(weights: sparse.csr_array, rng: np.random.Generator) -> sparse.csr_array:
    """Oversample entries in proportion to their weights, with one copy for the mean weight."""
    expected = weights.data.astype(np.float64)
    expected *= weights.nnz / max(expected.sum(), 1e-30)
    copies = np.floor(expected + rng.random(weights.nnz)).astype(int)
    indices, indptr = weights.indices.repeat(copies), np.append(0, copies.cumsum())[weights.indptr]
    return sparse.csr_array((np.ones(len(indices), np.float32), indices, indptr), weights.shape)
