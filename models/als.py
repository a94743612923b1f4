"""Alternating least squares for implicit feedback (Hu, Koren and Volinsky, 2008).

min Σ confidence(user, item) × (bought − x·y)² + λ(‖x‖² + ‖y‖²),  score = x·y × freshness(item)

A purchase has confidence 1 + α × preference, and any other pair 1. Only the item factors are
kept: a user's are solved for when asked, so users outside the training sample are served too.
"""

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from scipy import sparse
from threadpoolctl import threadpool_limits

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.history import History
from shortlist.features.matrix.vectors import whitened
from shortlist.models.generator import Generator
from shortlist.models.preferences import FactorSettings, Preferences
from shortlist.models.scores import ItemVectors, VectorScores
from shortlist.models.shape import Shape

_SOLVER_STEPS = 8
# The default penalty falls with the effective catalogue size: 2.3 at 170, and 1.1 at 25,000.
PENALTY, PENALTY_POWER = 5, 0.15


class Als(Generator):
    name = "als"
    libraries = ("implicit",)
    tunable = ("factors", "alpha", "regularization")
    fusion_weight = 0.3

    class Settings(FactorSettings):
        alpha: PositiveFloat | None = None
        """A purchase has confidence 1 + `alpha`."""
        regularization: PositiveFloat | None = None
        """The L2 penalty, as a multiple of √(the best seller's buyers)."""
        iterations: PositiveInt = 6
        """Passes over the purchases."""

    @classmethod
    def defaults_for(cls, shape: Shape) -> dict[str, float]:
        return {
            "factors": shape.factors(),
            "alpha": max(round((shape.items / shape.history_length) ** 0.5, 1), 1.0),
            "regularization": round(PENALTY * shape.items**-PENALTY_POWER, 2),
            "max_items": shape.proposable,
        }

    def learn(self, history: History) -> None:
        self.preferences, sample = Preferences.learn(history, self.settings, self.store)
        # λ cuts off the singular values below it, and those grow as the root of the sales.
        penalty = self.settings.regularization * np.sqrt(sample.bought.sum(axis=0).max(initial=1))
        factors = self._factorise(sample.bought @ self.preferences.implied, float(penalty))
        # In this basis YᵀY + λI is the identity, so each user's system converges in a few steps.
        self.factors = whitened(factors, factors.T @ factors, penalty)
        fresh = self.factors * sample.freshness()[:, None]
        self.items = ItemVectors.of(
            sample.items, fresh, 0, len(history.items), self.settings.max_items
        )

    def scores(self, users: Ints) -> VectorScores:
        liked = self.preferences.of(self.history.bought[users])
        user_vectors = user_factors(self.settings.alpha * liked, self.factors)
        return self.items.scores(user_vectors)

    def _factorise(self, liked: sparse.csr_array, penalty: float) -> Floats:
        from implicit.cpu.als import AlternatingLeastSquares

        if liked.nnz == 0:
            return np.zeros((liked.shape[1], self.settings.factors))
        data = 1 + self.settings.alpha * liked.data
        confidence = sparse.csr_matrix((data, liked.indices, liked.indptr), liked.shape)
        with threadpool_limits(1, "blas"):
            model = AlternatingLeastSquares(
                factors=self.settings.factors,
                regularization=penalty,
                iterations=self.settings.iterations,
                random_state=self.seed,
                num_threads=1,  # Other models are fitted beside it.
            )
            model.fit(confidence, show_progress=False)
        return model.item_factors.astype(np.float64)


def user_factors(extra: sparse.csr_array, factors: Floats) -> Floats:
    """Solve (I + Yᵀ E Y) x = Yᵀ (1 + e) for every user at once, by conjugate gradients.

    A row e of `extra` is a user's confidence above one, and Y is the rows of `factors` they bought.
    """
    lengths = np.diff(extra.indptr)
    bought = factors[extra.indices]

    def total(weights: Floats) -> Floats:
        return sparse.csr_array((weights, extra.indices, extra.indptr), extra.shape) @ factors

    def inner(left: Floats, right: Floats) -> Floats:
        return np.einsum("ij,ij->i", left, right)

    residual = direction = total(1 + extra.data)
    solution, error = np.zeros_like(residual), inner(residual, residual)
    for _ in range(_SOLVER_STEPS):
        image = direction + total(extra.data * inner(bought, direction.repeat(lengths, axis=0)))
        step = (error / np.maximum(inner(direction, image), 1e-30))[:, None]
        solution, residual = solution + step * direction, residual - step * image
        previous, error = error, inner(residual, residual)
        direction = residual + (error / np.maximum(previous, 1e-30))[:, None] * direction
    return solution
