"""Alternating least squares for implicit feedback (Hu, Koren and Volinsky, 2008).

min Σ confidence(user, item) × (bought − x·y)² + λ(‖x‖² + ‖y‖²),  score = x·y × freshness(item)

A purchase has confidence 1 + α × preference, and any other pair 1. Only the item factors are
kept: a user's are solved for when asked, so users outside the training sample are served too.

Each side is solved in the basis where the other's YᵀY + λI is the identity. No user's system then
needs a product with that matrix, and one conjugate-gradient step a pass is enough for training.
"""

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from scipy import sparse

from shortlist.competition.arrays import Floats, Ints
from shortlist.competition.compiled import Float32s, Int32s, compiled_dots
from shortlist.competition.history import History
from shortlist.models.generator import Generator
from shortlist.models.preferences import FactorSettings, Preferences
from shortlist.models.scores import ItemVectors, VectorScores
from shortlist.models.shape import Shape

# Conjugate-gradient steps for a user who is scored.
SCORING_STEPS = 8
# Training steps go this much too far, which hastens alternating minimisation (over-relaxation).
OVERSHOOT = 1.3
# The spread of the first item factors.
SPREAD = 0.1
# Rows are solved this many numbers at a time, to stay in the CPU's cache.
BLOCK_CELLS = 200_000
# This share of YᵀY's diagonal is added to the penalty, to outweigh float32's rounding.
JITTER = 1e-5
# The default penalty falls with the effective catalogue size: 2.3 at 170, and 1.1 at 25,000.
PENALTY, PENALTY_POWER = 5, 0.15


class Als(Generator):
    name = "als"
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
        self.factors = self._factorise(sample.bought @ self.preferences.implied, float(penalty))
        fresh = self.factors * sample.freshness()[:, None]
        self.items = ItemVectors.of(
            sample.items, fresh, 0, len(history.items), self.settings.max_items
        )

    def scores(self, users: Ints) -> VectorScores:
        extra = self.settings.alpha * self.preferences.of(self.history.bought[users])
        start = np.zeros((len(users), self.factors.shape[1]), np.float32)
        return self.items.scores(update(extra, self.factors, start, SCORING_STEPS))

    def _factorise(self, liked: sparse.csr_array, penalty: float) -> Floats:
        """(items, factors) in the basis where YᵀY + λI is the identity."""
        size, rng = self.settings.factors, np.random.default_rng(self.seed)
        extra = self.settings.alpha * liked
        fixed = SPREAD * rng.standard_normal((liked.shape[1], size), np.float32)
        moving = np.zeros((liked.shape[0], size), np.float32)
        ridge: Floats = np.eye(size)
        for side in [extra, extra.T.tocsr()] * self.settings.iterations:
            root, ridge = _whiten(fixed, ridge, penalty)
            for rows in _blocks(moving):
                start = moving[rows] @ root  # in the new basis
                moving[rows] = start + OVERSHOOT * update(side[rows], fixed, start, steps=1)
            # The two sides' bases are each other's inverse, and so are their penalties.
            fixed, moving, ridge = moving, fixed, np.linalg.inv(ridge)
        _whiten(fixed, ridge, penalty)
        return fixed


def _whiten(factors: Floats, ridge: Floats, penalty: float) -> tuple[Floats, Floats]:
    """Change Y in place to Y L⁻ᵀ, where L Lᵀ = YᵀY + λR. Returns L, and R in the new basis.

    The other side's penalty is λ xᵀ R x, where the `ridge` R began as the identity.
    """
    gram = (factors.T @ factors).astype(np.float64)
    root = np.linalg.cholesky(gram + penalty * ridge + JITTER * np.diag(gram.diagonal()))
    inverse = np.linalg.inv(root)
    for rows in _blocks(factors):
        factors[rows] = factors[rows] @ inverse.T.astype(np.float32)
    return root.astype(np.float32), inverse @ ridge @ inverse.T


def _blocks(factors: Floats) -> list[slice]:
    step = BLOCK_CELLS // factors.shape[1]
    return [slice(start, start + step) for start in range(0, len(factors), step)]


def update(extra: sparse.csr_array, factors: Floats, start: Floats, steps: int) -> Floats:
    """What conjugate gradients add to each row x of `start`, to solve (I + Yᵀ E Y) x = Yᵀ (1 + e).

    A row e of `extra` is a user's confidence above one, and Y is the rows of the whitened
    `factors` that they bought.
    """

    def inner(left: Floats, right: Floats) -> Floats:
        return np.einsum("ij,ij->i", left, right)

    def residual_of(vectors: Floats, target: float) -> Floats:
        found = -vectors
        _add_errors(extra.indptr, extra.indices, extra.data, factors, vectors, target, found)
        return found

    moved = np.zeros_like(start)
    residual = direction = residual_of(start, 1.0)
    error = inner(residual, residual)
    for left in reversed(range(steps)):
        change = residual_of(direction, 0.0)
        step = (error / np.maximum(-inner(direction, change), 1e-30))[:, None]
        moved += step * direction
        if left:
            residual = residual + step * change
            previous, error = error, inner(residual, residual)
            direction = residual + (error / np.maximum(previous, 1e-30))[:, None] * direction
    return moved


@compiled_dots
def _add_errors(
    starts: Int32s,
    columns: Int32s,
    extra: Float32s,
    factors: Float32s,
    vectors: Float32s,
    target: float,
    sums: Float32s,
) -> None:
    """Add Yᵀ (target × (1 + e) − E Y x) to each row of `sums`, where x is that row of `vectors`."""
    for row in range(len(sums)):
        for entry in range(starts[row], starts[row + 1]):
            column, dot = columns[entry], np.float32(0)
            for k in range(sums.shape[1]):
                dot += factors[column, k] * vectors[row, k]
            error = np.float32(target + extra[entry] * (target - dot))
            for k in range(sums.shape[1]):
                sums[row, k] += error * factors[column, k]
